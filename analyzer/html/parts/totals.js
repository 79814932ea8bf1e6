// The totals. Each chooses what the rest of the page shows.
import {formatCount} from "format";
import {h} from "preact";
import {go, NO_TIME} from "state";
import {classes} from "widgets";

function Total(metric, chosen, changes) {
    const {key, title, total, note, format, isUnknown} = metric;
    const trend = metric.before && (total > 0 ? "more" : total < 0 ? "less" : "");
    return h("button",
             {key, disabled: isUnknown, "aria-pressed": metric === chosen,
              onClick: () => go({...changes, metric: key, sort: ""})},
             h("span", null, title),
             h("strong", {title: formatCount(total), class: classes(trend)}, format(total)),
             h("small", null, note));
}

export function Totals({question: {wholeRun, metric}}) {
    return h("nav", {id: "totals", class: "totals", "aria-label": "What to show"},
             wholeRun.map((other) => Total(other, metric, NO_TIME)));
}

export function TotalsInTime({inTime, metric}) {
    return inTime.length > 0 && h("nav",
        {id: "chosen", class: "totals", "aria-label": "What to show of the chosen time"},
        inTime.map((other) => Total(other, metric, {})));
}
