import graphlib
import re

from harness import ROOT


def test_the_viewers_modules_import_in_no_circle():
    imports = {
        source.with_suffix(""): [
            (source.parent / name).resolve()
            for name in re.findall(r'from "(\.[^"]+)"', source.read_text())
        ]
        for source in (ROOT / "web" / "src").rglob("*.ts*")
    }
    assert any(name in imports for names in imports.values() for name in names)
    graphlib.TopologicalSorter(imports).prepare()
