// A stack's callers on one line. They always reach as far as the reader's own code.
import {FrameName} from "widgets";

// Nothing if the stack has no callers.
export function Callers(profile, stack, lead, most) {
    const frames = profile.framesOf(stack), own = profile.nearestOwn(frames);
    const shown = own > Math.min(most, 3) ? [frames[1], null, ...frames.slice(own, own + most - 2)]
        : frames.slice(1, 1 + most);
    const hasMore = shown[shown.length - 1] !== frames[frames.length - 1];
    return shown.length > 0 && [
        lead,
        shown.map((frame, i) => [i > 0 && " ‹ ", frame ? FrameName(frame) : "…"]),
        hasMore && " ‹ …",
    ];
}
