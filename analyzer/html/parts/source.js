// The lines around a frame.
import {h} from "preact";
import {Hint, Remarks} from "widgets";

const CONTEXT = 5;

function whyMissing(profile, frame, source) {
    if (frame.is_gone)
        return "This function is only in the earlier experiment.";
    if (!frame.file)
        return `No line is known for ${frame.label}: there is no debug information for it.`;
    if (!frame.line)
        return `No single line is known for ${frame.label}.`;
    if (!profile.has_source)
        return "Source text was left out of this page; --source on includes it.";
    return source && source.remark || `This page does not have the text of ${frame.location}.`;
}

export function Source(profile, frame) {
    const source = frame.file && !frame.is_gone && profile.sourceOf(frame.file);
    if (!source || !source.lines.has(frame.line))
        return Hint(whyMissing(profile, frame, source));
    const numbers = Array.from({length: 2 * CONTEXT + 1}, (_, i) => frame.line - CONTEXT + i);
    return [
        h("div", {class: "listing", tabindex: 0},
          h("div", {class: "file"}, frame.file),
          numbers.filter((number) => source.lines.has(number)).map((number) =>
              h("div", {class: number === frame.line ? "line current" : "line"},
                h("span", {class: "number"}, number), h("code", null, source.lines.get(number))))),
        source.remark && Remarks([source.remark]),
    ];
}
