// Each function with all that it calls.
import {baseName} from "format";
import {functionRows, functionValues} from "function_figures";
import {h} from "preact";
import {functionKey} from "search";
import {go} from "state";
import {Table} from "table";
import {FrameName, Hint} from "widgets";

// A function is a name in one binary, whose lines may lie in several files.
function nameOf({frames}) {
    const [first] = frames, hasOneFile = frames.every(({file}) => file === first.file);
    const location = hasOneFile ? first.location.replace(/:\d+$/, "")
        : baseName(first.object || "");
    return FrameName({...first, line: null, inlined: false, caller_guessed: false, location});
}

function figureColumn({profile, inTime}, metric) {
    const values = functionValues(profile, metric), {key, title, total, format} = metric;
    return {key, title, total, choice: {metric: key}, value: ({index}) => values[index],
            cell: ({index, isPartial}) =>
                `${isPartial && inTime.length ? "≥ " : ""}${format(values[index])}`};
}

export function Functions({question}) {
    const {profile, metric, columns, found} = question;
    const figures = columns.map((other) => figureColumn(question, other));
    const rows = functionRows(profile).filter((row) => figures.some(({value}) => value(row))
        && (!found || row.frames.some((frame) => found.frames.has(frame))));
    const name = {key: "function", title: "Function", isText: true,
                  value: ({frames}) => frames[0].function,
                  cell: (row) => h("button", {class: "row-stop"}, nameOf(row))};
    return [
        Hint("Each with all that it calls; recursion counts once. Choose one to see its places."),
        h(Table, {id: "functions", columns: [name, ...figures], rows, usualKey: metric.key,
                  keyOf: ({frames}) => functionKey(frames[0]),
                  onRow: ({frames: [first]}) =>
                      go({tab: "", sort: "", q: first.function, only: functionKey(first)}),
                  empty: found ? "No function that was sought has anything here." : "None."}),
    ];
}
