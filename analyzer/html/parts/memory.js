// Why a process is bigger than its heap: the ledger of one reading of its resident size.
import {formatBytes, formatCount, formatDuration, formatShare} from "format";
import {h} from "preact";
import {field, textField} from "table";
import {placeField, ViewTable} from "view_table";
import {Hint, Remarks} from "widgets";

function Reading(memory, isFinal) {
    const absent = memory.live_bytes - memory.ledger.find(({part}) => part === "live_blocks").bytes;
    return h("p", {id: "reading-of-memory"},
        `Process ${memory.pid} had `, h("b", null, formatBytes(memory.resident_bytes)),
        ` resident at ${formatDuration(memory.time * 1e9)}, with `,
        h("b", null, formatBytes(memory.live_bytes)), " in live blocks",
        memory.inherited_bytes > 0
            && ` and ${formatBytes(memory.inherited_bytes)} in inherited ones`,
        absent > memory.live_bytes / 200
            && `; ${formatBytes(absent)} or more of the live blocks were not resident`,
        memory.swapped_bytes > 0 && `; ${formatBytes(memory.swapped_bytes)} more were swapped out`,
        isFinal ? ". Of all readings, this one most exceeds the live blocks." : ".");
}

export function Memory({question: {profile}}) {
    const {memory} = profile.views, total = memory.resident_bytes, place = placeField(profile);
    if (!memory.ledger)
        return [Hint("There is no reading of resident memory."), Remarks(memory.remarks)];
    const blocks = field("live_blocks", "Blocks", formatCount);
    return [
        Reading(memory, !profile.recording),
        Remarks(memory.remarks),
        ViewTable("ledger", "Its parts", memory.ledger.filter(({bytes}) => bytes), [
            textField("description", "What"),
            field("bytes", "Resident", formatBytes, {total}),
            field("share", "Share", (share) => formatShare(share, 1)),
        ]),
        ViewTable("mappings", "Anonymous mappings", memory.mappings, [
            place, field("resident_bytes", "Resident", formatBytes, {total}),
            field("live_bytes", "Mapped", formatBytes), {...blocks, title: "Mappings"},
        ]),
        ViewTable("inherited", "Inherited blocks", memory.inherited,
                  [place, field("inherited_bytes", "Inherited", formatBytes, {total}), blocks]),
        ViewTable("pinning", "Few survivors that pin many pages", memory.pinning, [
            place, field("pinned_bytes", "Pinned", formatBytes, {total}),
            field("live_bytes", "Live", formatBytes), blocks,
        ]),
    ];
}
