// A stack's callers on one line. They always reach as far as the reader's own code.
import {h} from "preact";

const LONGEST_NAME = 40;

// A table has hundreds, so they are plain text as far as they can be.
function Caller({label, location, isOwn, caller_guessed: isGuessed}) {
    const name = label.length > LONGEST_NAME ? `${label.slice(0, LONGEST_NAME - 1)}…` : label;
    const rest = `${location && " "}${location}${isGuessed ? " ?" : ""}`;
    return isOwn ? [h("em", null, name), rest] : name + rest;
}

// Nothing if the stack has no callers. As in text, the language's own library is left out.
export function Callers(profile, stack, lead, most) {
    const frames = profile.framesOf(stack).slice(1).filter((frame) => !frame.is_plumbing);
    const own = profile.nearestOwn(frames);
    const shown = own >= Math.min(most, 3) ? [frames[0], null, ...frames.slice(own, own + most - 2)]
        : frames.slice(0, most);
    const parts = [lead];
    const add = (part) => typeof part === "string" && typeof parts[parts.length - 1] === "string"
        ? parts[parts.length - 1] += part : parts.push(part);
    shown.forEach((frame, i) => [i ? " ‹ " : "", frame ? Caller(frame) : "…"].flat().forEach(add));
    add(shown[shown.length - 1] === frames[frames.length - 1] ? "" : " ‹ …");
    return shown.length > 0 && parts;
}
