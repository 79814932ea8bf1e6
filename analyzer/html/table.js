// A table that sorts by any column, and shows its rows a page at a time.
/* global element, formatCount */
/* exported Table */

const PAGE_ROWS = 25;

class Table {
    // A column is {key, title, format} for numbers, and {key, title, cell} for text.
    constructor(sortKey, sortChanged = () => {}) {
        Object.assign(this, {sortKey, sortChanged, descending: true, limit: PAGE_ROWS});
        this.node = element("div");
    }

    sortBy(key, descending = true) {
        Object.assign(this, {sortKey: key, descending});
    }

    // `open` is told of a click on a row; `detail` may give a node to show below one.
    show(columns, rows, {open, detail} = {}) {
        this.redraw = () => this.show(columns, rows, {open, detail});
        const sorted = columns.find((column) => column.key === this.sortKey) || columns[0];
        const order = (a, b) => sorted.cell
            ? (a || "").localeCompare(b || "") : (a || 0) - (b || 0);
        const ordered = [...rows].sort(
            (a, b) => (this.descending ? -1 : 1) * order(a[sorted.key], b[sorted.key]));
        const most = rows.reduce((value, row) => Math.max(value, row[sorted.key] || 0), 0);
        const body = element("tbody");
        for (const row of ordered.slice(0, this.limit)) {
            const line = element("tr", {}, ...columns.map(
                (column) => Table.cell(column, row, column === sorted ? most : 0)));
            if (open)
                Object.assign(line, {className: "opens", tabIndex: 0, onclick: () => open(row),
                                     onkeydown: (event) => event.key === "Enter" && open(row)});
            body.append(line);
            const more = detail && detail(row);
            if (more)
                body.append(element("tr", {className: "detail"},
                                    element("td", {colSpan: columns.length}, more)));
        }
        const heads = columns.map((column) => this.head(column, column === sorted));
        this.node.replaceChildren(
            element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body),
            rows.length > this.limit ? this.moreButton(rows.length - this.limit) : "");
    }

    static style({cell, narrow}) {
        return !cell ? "" : narrow ? "word" : "text";
    }

    static cell(column, row, most) {
        if (column.cell)
            return element("td", {className: Table.style(column), title: row[column.key] || ""},
                           ...column.cell(row));
        const value = row[column.key];
        if (typeof value !== "number" && !value)
            return element("td");
        const cell = element("td", {title: formatCount(value)}, column.format(value));
        if (most) {
            cell.className = "sorted";
            cell.style.setProperty("--share", `${100 * value / most}%`);
        }
        return cell;
    }

    head(column, isSorted) {
        const onclick = () => {
            this.sortBy(column.key, isSorted ? !this.descending : !column.cell);
            this.redraw();
            this.sortChanged();
        };
        const head = element("th", {className: Table.style(column)},
                             element("button", {onclick}, column.title));
        if (isSorted)
            head.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
        return head;
    }

    moreButton(count) {
        const onclick = () => {
            this.limit *= 4;
            this.redraw();
        };
        return element("button", {className: "more", onclick},
                       `Show more (${formatCount(count)} left)`);
    }
}
