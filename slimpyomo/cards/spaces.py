"""What an export must trim from a raw value."""

# All that `str.strip` removes. The last is the ideographic space.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
