"""``%gpu``."""

from __future__ import annotations

from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic_arguments import MagicArgumentParser

from gpuwidget.kernels.magic_line import split_words

_parser = MagicArgumentParser(prog="%gpu")  # type: ignore[no-untyped-call, unused-ignore]
_parser.add_argument("tab", nargs="?")
_parser.add_argument("--device")
_parser.add_argument("--log")
_parser.add_argument("--against")


def gpu(line: str) -> Any:
    """Show the live panel, as `gw.Panel` does, and return it.

    Usage::

        %gpu [tensors | timeline | graphs | memory | device | compare] [--device cuda:1]
        %gpu --log train.log
        %gpu [--log run.npz] --against good.npz
        panel = %gpu

    The first word is the view to start on.

    ``--device DEVICE``
        Show this device's memory and properties first.
    ``--log PATH``
        Show the tensors in this file instead, and follow it as it grows.
    ``--against PATH``
        Open on the Compare view, with this file as the second run.
    """
    from gpuwidget.notebook.panel import Panel

    try:
        options = _parser.parse_args(split_words(line))
        device = int(options.device) if (options.device or "").isdecimal() else options.device
        tab = options.tab and options.tab.lower()
        return Panel(log=options.log, against=options.against, tab=tab, device=device)
    except (ValueError, OSError) as error:
        raise UsageError(str(error)) from None
