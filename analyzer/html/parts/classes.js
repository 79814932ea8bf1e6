// Java objects by class.
import {formatBytes, formatCount} from "format";
import {field, textField} from "table";
import {ViewTable} from "view_table";
import {Remarks} from "widgets";

export function Classes({question: {profile}}) {
    const {classes, omitted, remarks} = profile.views.classes, {totals} = profile;
    const bytes = (key, title) => field(key, title, formatBytes, {total: totals[key]});
    return [Remarks(remarks), ViewTable("classes", "Objects by class", classes, [
        textField("class", "Class"),
        bytes("leaked_bytes", profile.leak_title),
        field("leaked_blocks", "Objects", formatCount),
        bytes("bytes", "Allocated"),
        field("allocs", "Allocations", formatCount),
        bytes("peak_bytes", "At the peak"),
    ], omitted)];
}
