// A table from the JSON of one of the command line's views.
import {formatCount} from "format";
import {h} from "preact";
import {Table, textField} from "table";
import {Hint, PlaceLink} from "widgets";

export const placeField = (profile, more = () => null) =>
    textField("function", "Place", (row) => [PlaceLink(profile, row), more(row)]);

export const Omitted = (count) =>
    count > 0 && Hint(`The command above lists ${formatCount(count)} more with --limit 0.`);

// The second column is the usual order. Nothing is shown for no rows.
export function ViewTable(id, title, rows, columns, omitted) {
    return rows && rows.length > 0 && h("div", {class: "panel view"},
        h("h3", null, title),
        h(Table, {id, columns, rows, usualKey: columns[1].key}),
        Omitted(omitted));
}
