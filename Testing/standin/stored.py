from PyQt5 import QtCore


def stored(name, kind, default, changed=None):
    """Return a Qt property that keeps its value, and calls the method named `changed` after each change."""

    def read(self):
        return vars(self).get(f"_{name}", default)

    def write(self, value):
        if value != read(self):
            vars(self)[f"_{name}"] = value
            if changed:
                getattr(self, changed)()

    return QtCore.pyqtProperty(kind, read, write)
