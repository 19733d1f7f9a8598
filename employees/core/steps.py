"""How far a turn may go, unless someone says otherwise."""

MAX_STEPS = 8
# A step's real cost is far below its highest, so this many times the first covers a turn of many steps.
CEILING_FACTOR = 4
