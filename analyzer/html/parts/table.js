// A table that sorts, and shows its rows a page at a time.
//
// A column has a `key`, a `title`, a `value` to sort a row by, and either a `format` for that or a
// `cell`. One with `isText` is on the left and wraps. On a narrow screen only the text and the
// column that is sorted by are shown, unless a column `stays`.
import {formatBytes, formatCount} from "format";
import {Fragment, h} from "preact";
import {go, setLocal, state} from "state";
import {Button, classes, Hint, moveAmongStops, percent} from "widgets";

const PAGE_ROWS = 25;

// The address has `key` for the usual direction, and `-key` for the other.
function orderOf(columns, usualKey, text = "") {
    const asked = columns.find(({key}) => key === text.replace(/^-/, ""));
    const column = asked || columns.find(({key}) => key === usualKey);
    const isReversed = Boolean(asked) && text.startsWith("-");
    return {column, isReversed, ascends: Boolean(column.isText) !== isReversed};
}

function sorted(rows, {column, ascends}) {
    const value = column.rank || column.value, sign = ascends ? 1 : -1;
    const unknownLast = (a, b) => (a === undefined) - (b === undefined);
    return rows.map((row) => [value(row), row])
        .sort(([a], [b]) => unknownLast(a, b) || sign * ((a > b) - (a < b))).map(([, row]) => row);
}

const classOf = (column, order) =>
    classes(column.isText ? "text" : column !== order.column && !column.stays && "optional");

function Title(column, order, sortBy) {
    const isSorted = column === order.column;
    return h("th", {key: column.key, class: classOf(column, order),
                    "aria-sort": isSorted ? order.ascends ? "ascending" : "descending" : undefined},
             Button(column.title, () => sortBy(column, isSorted && !order.isReversed)));
}

function Cell(column, row, order) {
    const value = column.value(row), hasBar = column === order.column && column.total > 0;
    const isRounded = column.format === formatBytes || column.isChange || "total" in column;
    return h("td", {key: column.key, title: isRounded ? formatCount(value) : undefined,
                    class: classes(classOf(column, order), hasBar && "share",
                                   column.isChange && (value > 0 ? "more" : value < 0 && "less"),
                                   value === 0 && "zero"),
                    style: hasBar ? {"--share": percent(value, column.total)} : undefined},
             column.cell ? column.cell(row)
                 : value === undefined || value === null ? "" : column.format(value));
}

function sortInAddress(column, reverses) {
    go({sort: `${reverses ? "-" : ""}${column.key}`, ...column.choice});
}

// `opened` is a row that is always shown, with its `detail` below it. `onRow` takes a click.
export function Table({id, columns, rows, usualKey, keyOf, onRow, opened, detail, empty,
                       sort = state.view.sort, sortBy = sortInAddress, isSorted = false}) {
    if (!rows.length)
        return Hint(empty);
    const order = orderOf(columns, usualKey, sort), limit = state.local[id] || PAGE_ROWS;
    const shown = (isSorted ? rows : sorted(rows, order))
        .filter((row, i) => i < limit || row === opened);
    const Row = (row, i) => h(Fragment, {key: keyOf ? keyOf(row) : i},
        h("tr", {class: classes(onRow && "opens", row === opened && "open"),
                 onClick: onRow && (() => getSelection().isCollapsed && onRow(row))},
          columns.map((column) => Cell(column, row, order))),
        row === opened && h("tr", {class: "detail"}, h("td", {colspan: columns.length}, detail)));
    return h("div", {id, class: "table", "data-stops": ".row-stop", onKeyDown: moveAmongStops},
        h("table", null,
          h("thead", null, h("tr", null, columns.map((column) => Title(column, order, sortBy)))),
          h("tbody", null, shown.map(Row))),
        shown.length < rows.length && Button(
            `Show more (${formatCount(rows.length - shown.length)} left)`,
            () => setLocal({[id]: 3 * limit}), {class: "more-rows"}));
}

// For the rows of a view's JSON.
export function field(key, title, format, more) {
    return {key, title, format, value: (row) => row[key], ...more};
}

export const textField = (key, title, cell) => field(key, title, String, {isText: true, cell});
