"""A table of texts, as tall as its rows."""

from collections.abc import Sequence

import qt

_MOST_ROWS_SHOWN = 8
_ROW_PX = 22
_FRAME_AND_SCROLL_BAR_PX = 22


class Table:
    """Connect to `widget`'s "cellClicked(int,int)", and for renaming to "cellChanged(int,int)"."""

    def __init__(self, tip: str = "", *, renamable: bool = False) -> None:
        self.widget = qt.QTableWidget()
        self.widget.toolTip = tip
        self.widget.selectionBehavior = qt.QAbstractItemView.SelectRows
        self.widget.selectionMode = qt.QAbstractItemView.SingleSelection
        self.widget.horizontalScrollMode = qt.QAbstractItemView.ScrollPerPixel
        self.widget.wordWrap = False
        self.widget.verticalHeader().visible = False
        self.widget.verticalHeader().minimumSectionSize = _ROW_PX
        self.widget.verticalHeader().defaultSectionSize = _ROW_PX
        self.widget.horizontalHeader().highlightSections = False
        self.widget.visible = False
        self._renamable = renamable
        self._shown: tuple | None = None

    def show(self, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Show these rows; with none, the table is hidden."""
        self.widget.visible = bool(rows)
        if self._shown == (headings, rows):
            return
        self._shown, table = (headings, rows), self.widget
        table.columnCount, table.rowCount = len(headings), len(rows)
        table.setHorizontalHeaderLabels([heading.replace(" (", "\n(", 1) for heading in headings])
        for row, texts in enumerate(rows):
            for column, text in enumerate(texts):
                # An item is never replaced, because Qt may be in the middle of editing it.
                (table.item(row, column) or self._add_item(row, column)).setText(text)
        table.resizeColumnsToContents()
        header_px = table.horizontalHeader().sizeHint.height()
        table.setFixedHeight(header_px + _ROW_PX * min(len(rows), _MOST_ROWS_SHOWN) + _FRAME_AND_SCROLL_BAR_PX)

    def _add_item(self, row: int, column: int) -> qt.QTableWidgetItem:
        item = qt.QTableWidgetItem()
        flags = qt.Qt.ItemIsEnabled | qt.Qt.ItemIsSelectable
        item.setFlags(flags | qt.Qt.ItemIsEditable if self._renamable and column == 0 else flags)
        self.widget.setItem(row, column, item)
        return item

    def take_edit(self, row: int) -> str:
        """Return the name that the user typed in a row. The next `show` writes over it."""
        self._shown = None
        return self.widget.item(row, 0).text()

    def select(self, row: int) -> None:
        """Select a row, or none for -1."""
        if row != self.widget.currentRow():
            self.widget.setCurrentCell(row, 0)
        if row < 0:
            self.widget.clearSelection()
