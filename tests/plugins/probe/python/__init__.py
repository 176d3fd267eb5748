from . import probe as probe

GREETING = "written by hand"
