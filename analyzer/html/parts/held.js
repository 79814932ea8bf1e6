// What is lost, and who holds the rest.
import {formatBytes, formatCount, signed} from "format";
import {CLASSES} from "metrics";
import {h} from "preact";
import {go, NO_TIME} from "state";
import {field, textField} from "table";
import {placeField, ViewTable} from "view_table";
import {Button, FrameName, Hint, Remarks} from "widgets";

const MEANINGS = {
    lost_bytes: "nothing points to it, or only lost blocks do",
    indirectly_lost_bytes: "that part of it which only lost blocks point to",
    possibly_lost_bytes: "pointers lead only into the middle of it",
    reachable_bytes: "a global, a stack or a mapping leads to it",
    unscanned_bytes: "no snapshot has seen it",
};

function Classes({totals}) {
    const rows = Object.keys(CLASSES).filter((key) => totals[key] || key === "lost_bytes")
        .map((key) => ({key, name: CLASSES[key], bytes: totals[key]}));
    const cell = ({key, name}) => [
        Button(name, () => go({...NO_TIME, tab: "", sort: "", metric: key}), {class: "link"}),
        h("span", {class: "hint"}, `: ${MEANINGS[key]}`)];
    return ViewTable("classes", "What was never freed; choose a class to see its places", rows, [
        textField("name", "Class", cell),
        field("bytes", "Bytes", formatBytes, {total: totals.leaked_bytes}),
    ]);
}

function Holders({holders, omitted}) {
    const hasGrowth = holders.some(({growth_bytes: growth}) => growth !== null);
    return ViewTable("holders", "Holders, with the blocks that they alone lead to", holders, [
        textField("name", "Holder", ({name, kind}) =>
            [name, h("span", {class: "hint"}, ` ${kind.replace(/_/g, " ")}`)]),
        ...hasGrowth ? [field("growth_bytes", "Growth", signed(formatBytes))] : [],
        field("retained_bytes", hasGrowth ? "In new blocks" : "Retained", formatBytes),
        field("retained_blocks", "Blocks", formatCount),
    ], omitted);
}

function Paths(profile, {paths}) {
    const way = ({path, own, file, line}) => [
        own && (own.file !== file || own.line !== line) && [" for ", FrameName(own)],
        h("div", {class: "callers whole"}, path)];
    return ViewTable("paths", "Places, each with a shortest path from a root", paths, [
        placeField(profile, way),
        field("bytes", "Held", formatBytes),
        field("blocks", "Blocks", formatCount),
    ]);
}

export function Held({question: {profile}}) {
    const {holders} = profile.views;
    if (!("lost_bytes" in profile.totals))
        return holders.remarks.length ? Remarks(holders.remarks)
            : Hint("What is lost is not known.");
    return [Remarks(holders.remarks), Classes(profile), Holders(holders), Paths(profile, holders)];
}
