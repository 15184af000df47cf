"""Saying the library's messages in the command line's terms."""

import re
from collections.abc import Collection

_PHRASES = {
    r"score_type='(distance|similarity)'": r"--\1",
    r"y_true holds (.*) Name the identities alike on both sides\.": (
        r"the probes are \1 Name the identities alike on both sides, or list each "
        "probe's mate in a file passed as --mates."
    ),
    r"pass PairwiseDistances\(D.*": "pass --leave-one-out.",
    r" Or pos_label [^.]*\.": "",
    r"omit cameras and gallery_cameras": "save the file without cameras",
    r"State the truth's format:": "Pass --truth-format",
    r"State the format:": "Pass --truth-format or --detection-format:",
}
# An option is named as `name=`, as `name=value`, or bare if no word is like it.
_OPTION = re.compile(
    r"""(?<![^\s(])([a-z_]+)(?:(=)('[\w.-]+'|"[\w.-]+"|-?\w+)?|(?=[\s,;)]|\.(?!\w)|$))"""
)


def with_flags(message: str, options: Collection[str]) -> str:
    """Write ``format='long'`` as ``--format long``, for each of the `options`."""

    def as_flag(found: re.Match[str]) -> str:
        name, equals, value = found.groups()
        if name not in options or not (equals or "_" in name):
            return found[0]
        flag = "--iou" if name == "iou_threshold" else "--" + name.replace("_", "-")
        return f"{flag} " + value.strip("'\"").lower() if value else flag

    for pattern, replacement in _PHRASES.items():
        message = re.sub(pattern, replacement, message)
    return _OPTION.sub(as_flag, message)
