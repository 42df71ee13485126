"""The debugger, as a widget, as a page and as plain HTML."""
