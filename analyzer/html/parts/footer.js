// What the page lacks, what it gives away, and its keys.
import {counted} from "format";
import {h} from "preact";

const SERVER_LINKS = ["places.json", "places.csv", "metrics", "debug/pprof/heap"];

function prunedText({pruned, markers_left_out: markers}) {
    const parts = [
        pruned.stacks && `the callers of ${counted(pruned.stacks, "small stack")}, `
            + "shown as [smaller stacks]",
        pruned.places && `${counted(pruned.places, "small place")}, shown as [smaller places]`,
        markers && counted(markers, "later marker"),
    ].filter(Boolean);
    return parts.length
        ? `Pruned to keep this page small: ${parts.join("; ")}. The totals include everything.`
        : "Nothing was pruned.";
}

export function Footer({question: {profile}}) {
    const hasText = profile.sources.some(({lines}) => lines.length);
    return h("footer", null,
        h("p", {id: "pruned"}, prunedText(profile)),
        hasText && h("p", null, "This page holds source lines; --source off leaves them out."),
        h("p", null, "Keys: Tab goes from part to part, and / to the search. On the timeline, ",
          "← → and Page Up or Down choose a moment, ↑ ↓ a spike or marker, and with Shift a ",
          "range; Enter zooms in, and - out. In the flame graph, the arrows move, Enter zooms ",
          "in, and Escape out."),
        profile.served && h("p", null, SERVER_LINKS.map((href) => h("a", {href}, href))));
}
