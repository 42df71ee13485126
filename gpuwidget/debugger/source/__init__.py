"""Build a source again with a marker before each statement and after each variable.

A debug build's DWARF cannot stand in for these. NVRTC's gives no place for a `bool`, drops the
assignments that nothing reads, and lists registers by address ranges that ignore control flow.
"""
