"""With WARPGLASS_ARCHIVE set to what `./dev package` wrote, the wheel brings the program."""

import os
import shutil
import tempfile
from pathlib import Path

from setuptools import setup

if archive := os.environ.get("WARPGLASS_ARCHIVE"):
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(archive, folder)
        [top] = Path(folder).iterdir()
        # The archive's bin, lib and share go under the environment's own.
        files = [path for path in sorted(top.glob("*/**/*")) if path.is_file()]
        setup(
            data_files=[
                (str(path.parent.relative_to(top)), [os.path.relpath(path)]) for path in files
            ],
            options={"bdist_wheel": {"plat_name": "manylinux_2_28_x86_64"}},
        )
else:
    setup()
