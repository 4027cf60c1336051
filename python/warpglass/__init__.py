"""Read Warpglass reports, and mark ranges and capture windows in a recorded program.

Reading runs the `warpglass` program, which a wheel may bring. The variable WARPGLASS names another.
"""

from warpglass._annotations import capture, mark, range
from warpglass._program import WarpglassError
from warpglass._ranks import Job, ranks
from warpglass._report import Report, diff, open

__all__ = ["Job", "Report", "WarpglassError", "capture", "diff", "mark", "open", "range", "ranks"]
