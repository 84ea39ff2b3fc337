"""Writes ICC profiles."""

import struct

# Red, green and blue as XYZ under D50.
SRGB = (0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)
P3 = (0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)
SRGB_CURVE, LINEAR = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045), (1, 1, 0, 1, 0)


def fixed(numbers):
    return struct.pack(f">{len(numbers)}i", *(round(number * 65536) for number in numbers))


def profile(name, colorants, curve=SRGB_CURVE, extra=()):
    """A grey one has no colorants. `extra` adds tags, or replaces them."""
    text, white = name.encode().ljust(48, b"\0"), fixed([0.9642, 1, 0.8249])
    tags = {
        b"desc": b"desc\0\0\0\0" + struct.pack(">I", 48) + text,
        b"wtpt": b"XYZ \0\0\0\0" + white,
    }
    for channel in (b"r", b"g", b"b") if colorants else (b"k",):
        tags[channel + b"TRC"] = b"para\0\0\0\0\0\3\0\0" + fixed(curve)
    for channel, xyz in zip((b"r", b"g", b"b"), colorants, strict=False):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(xyz)
    tags.update(extra)
    table, end = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for tag, body in tags.items():
        table, end = table + struct.pack(">4sII", tag, end, len(body)), end + len(body)
    space = b"RGB " if colorants else b"GRAY"
    head = struct.pack(
        ">I4xI4s4s4s12x4s28x12s48x", end, 4 << 24, b"mntr", space, b"XYZ ", b"acsp", white
    )
    return head + table + b"".join(tags.values())
