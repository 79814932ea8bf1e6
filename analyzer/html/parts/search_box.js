// The search, and what it has found.
import {counted, formatShare} from "format";
import {h} from "preact";
import {matchedValue} from "search";
import {go, NO_TIME} from "state";
import {Button} from "widgets";

export function SearchBox({question: {view}}) {
    return h("input", {
        id: "search", type: "search", value: view.q || "", spellcheck: false,
        placeholder: "Search functions and files  ( / )",
        "aria-label": "Search functions and files",
        onInput: ({target}) => go({q: target.value, only: ""}, Boolean(view.q)),
    });
}

// Where matches that hold nothing now do have something.
function Elsewhere({found, wholeRun, metric}) {
    const other = wholeRun.find((one) =>
        one !== metric && !one.isUnknown && matchedValue(found, one));
    return other && [" ", Button(`${other.title}: ${other.format(matchedValue(found, other))}`,
                                 () => go({...NO_TIME, metric: other.key}), {class: "link"})];
}

function describe(question) {
    const {found, metric, profile} = question;
    const isPruned = profile.pruned.stacks || profile.pruned.places;
    if (!found.frames.size)
        return `No function, file or binary ${isPruned ? "that this page holds" : "in any stack"} `
            + `matches “${found.text}”. Allocators, such as malloc, are not among them.`;
    const value = matchedValue(found, metric);
    const stacks = counted(found.stacks.reduce((a, b) => a + b, 0), "stack");
    return [`${stacks} through “${found.text}”. ${metric.title}: `,
            isPruned && !profile.isComparison ? "at least " : "",
            h("b", null, metric.format(value)),
            !profile.isComparison && ` (${formatShare(value, metric.total)})`, ".",
            !value && Elsewhere(question)];
}

export function SearchResult({question}) {
    return h("p", {id: "matches", role: "status"}, question.found && describe(question));
}
