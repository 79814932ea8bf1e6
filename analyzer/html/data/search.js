// Which frames a search names, and which stacks go through them.
import {baseName} from "format";
import {keyOf} from "profile";

// Any part of a file's name matches, but a folder only by its whole name: `load` is not sought in
// /home/me/downloads.
function pathMatches(path, sought) {
    return (sought.includes("/") ? path : baseName(path)).includes(sought)
        || `/${path}`.includes(`/${sought}/`);
}

function frameMatches(frame, sought) {
    const file = frame.file && `${frame.file}:${frame.line || ""}`;
    return [frame.function, frame.label].some((name) => name.toLowerCase().includes(sought))
        || [file, frame.object].some((path) => path && pathMatches(path.toLowerCase(), sought));
}

// A function is a name in one binary or script.
export const functionKey = (frame) =>
    keyOf({function: frame.function, object: frame.object || frame.file});

// With the key of a function `only`, the text is its name, and other matches do not count.
export function search(profile, text, only) {
    const sought = text.trim().toLowerCase();
    if (!sought)
        return null;
    const marks = Uint8Array.from(profile.frames, (frame) =>
        frameMatches(frame, sought) && (!only || functionKey(frame) === only));
    return {
        text: text.trim(),
        frames: new Set(profile.frames.filter((frame, i) => marks[i])),
        stacks: profile.tree.stacksThrough(marks),
    };
}

export function matchedValue({stacks}, {values}) {
    let sum = 0;
    for (let stack = 0; stack < stacks.length; stack++)
        sum += stacks[stack] * values[stack];
    return sum;
}
