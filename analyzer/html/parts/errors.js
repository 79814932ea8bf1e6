// Double, invalid and mismatched frees, with the stacks that are known.
import {counted, formatBytes, formatCount, formatDuration} from "format";
import {h} from "preact";
import {Omitted} from "view_table";
import {FrameName, Hint, Remarks} from "widgets";

const TITLES = {
    double_free: "Double free",
    invalid_free: "Invalid free",
    mismatched_free: "Mismatched free",
};
const MOST_FRAMES = 12;

// The first frame is the entry point, which the title names.
function Stack(title, stack) {
    const frames = stack ? stack.frames.slice(1) : [];
    const end = frames.findIndex((frame) => frame.function === "main") + 1 || frames.length;
    return h("div", {class: "panel"}, h("h3", null, title),
        h("ol", {class: "stack"},
          frames.slice(0, Math.min(end, MOST_FRAMES)).map((frame) =>
              h("li", null, FrameName(frame))),
          end > MOST_FRAMES && h("li", {class: "hint"}, counted(end - MOST_FRAMES, "more frame"))),
        !stack && Hint("Its stack was not recorded."));
}

function subjectOf(error) {
    if (error.block_bytes === null)
        return error.error === "double_free" ? "an inherited block"
            : `${error.address}, which was never allocated`;
    const block = `a block of ${formatBytes(error.block_bytes)}`;
    return error.block_offset ? `an address ${formatBytes(error.block_offset)} inside ${block}`
        : block;
}

function WrongFree(error) {
    const isDouble = error.error === "double_free";
    return h("article", {class: "error"},
        h("p", null, h("b", {class: "badge lost"}, TITLES[error.error]), ` of ${subjectOf(error)}`,
          error.count > 1 && `; ${formatCount(error.count)} times, first`,
          ` at ${formatDuration(error.time * 1e9)} in thread ${error.thread}`),
        h("div", {class: "panels"},
          error.allocated_by && Stack(`Allocated by ${error.allocated_by}`, error.allocation),
          error.first_free && Stack("Freed", error.first_free),
          error.freed_by && Stack(`Freed ${isDouble ? "again " : ""}by ${error.freed_by}`,
                                  error.free)));
}

export function Errors({question: {profile}}) {
    const {errors, remarks, omitted} = profile.views.errors;
    return [
        Remarks(remarks),
        errors.length ? errors.map(WrongFree)
            : !remarks.length && Hint(profile.recording
                ? "None so far. Some are found only when a process ends." : "None was found."),
        Omitted(omitted),
    ];
}
