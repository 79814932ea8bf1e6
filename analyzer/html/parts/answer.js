// Is it a leak, and which line is it? The findings that need no digging.
import {Callers} from "callers";
import {counted, formatBytes} from "format";
import {h} from "preact";
import {lastMetricKey} from "question";
import {go, NO_TIME, setLocal, state} from "state";
import {Button, FrameName, openPlace} from "widgets";

const MOST_GROWING = 3, SHOWN_CALLERS = 3;

function Culprit(profile, stack, metric) {
    const place = profile.places[profile.placeOf[stack]];
    return [Button(FrameName(place), () => openPlace(place, {...NO_TIME, metric, q: ""}),
                   {class: "link"}),
            h("span", {class: "way"}, Callers(profile, stack, " ‹ ", SHOWN_CALLERS))];
}

function Growing(profile) {
    const {growing, figures} = profile, usual = lastMetricKey(profile);
    const lines = growing.slice(0, state.local.growing || MOST_GROWING).map(({bytes, stack}) => {
        const place = profile.places[profile.placeOf[stack]];
        return h("li", {key: place.id},
                 h("b", {class: "badge growing", title: place.evidence}, place.verdict_text), " ",
                 h("b", null, formatBytes(bytes)), " from ",
                 Culprit(profile, stack, figures[usual][stack] ? usual : "leaked_bytes"));
    });
    const more = growing.length - lines.length;
    return [lines, more > 0 && h("li", null, Button(`and ${counted(more, "more growing place")}`,
        () => setLocal({growing: 4 * lines.length}), {class: "link"}))];
}

function Lost(profile) {
    const lost = profile.figures.lost_bytes, sums = profile.sumByPlace(lost);
    const place = sums.reduce((best, sum, i) => sum > sums[best] ? i : best, 0);
    const total = profile.totals.lost_bytes;
    return h("li", null, h("b", {class: "badge lost"}, "lost"), " ",
             h("b", null, formatBytes(total)), " that nothing points to, ",
             sums[place] < total && `${formatBytes(sums[place])} of it `, "from ",
             Culprit(profile, profile.largestStacks(lost)[place], "lost_bytes"));
}

function WrongFrees({wrong_frees: count}) {
    return h("li", null, h("b", {class: "badge lost"}, "error"), " ",
             Button(counted(count, "wrong free"), () => go({tab: "errors"}), {class: "link"}));
}

export function Answer({question: {profile}}) {
    if (profile.isComparison)
        return null;
    return profile.remember("answer", [state.local.growing], () => h("ul", {id: "answer"},
        Growing(profile),
        profile.totals.lost_bytes > 0 && Lost(profile),
        profile.wrong_frees > 0 && WrongFrees(profile)));
}
