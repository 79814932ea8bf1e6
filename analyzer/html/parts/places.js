// The source lines that asked for memory, each with the callers that matter most for the metric.
import {Callers} from "callers";
import {counted, formatCount, formatDuration} from "format";
import {PlaceDetail} from "place_detail";
import {h} from "preact";
import {keyOf} from "profile";
import {go} from "state";
import {field, Table} from "table";
import {stackedPlaces} from "timeline";
import {classes, FrameName} from "widgets";

const SHOWN_CALLERS = 4;

// By place: its largest stack, and how many of its stacks have anything.
function culpritsOf({profile, metric: {widths, values}, found}) {
    const mask = found && found.stacks;
    return profile.remember("culprits", [values, mask], () => ({
        largest: profile.largestStacks(values, mask),
        counts: profile.sumByPlace(widths.map(Math.sign), mask),
    }));
}

function placeColumn(question, opened) {
    const {profile} = question, {largest, counts} = culpritsOf(question);
    const cell = (place) => {
        const color = stackedPlaces(profile).indexOf(place), stack = largest[place.index];
        const count = counts[place.index];
        const lead = count > 1 ? `largest of ${counted(count, "stack")} from ` : "from ";
        return [
            h("button", {class: "row-stop", "aria-expanded": place === opened},
              color >= 0 && h("i", {class: `swatch color-${color}`}), FrameName(place)),
            place.verdict && [" ", h("span", {
                class: classes("badge", place.verdict === "growing" && "growing"),
                title: `Over the whole run: ${place.evidence}`}, place.verdict_text)],
            stack >= 0 && h("div", {class: "callers"},
                            Callers(profile, stack, lead, SHOWN_CALLERS)),
        ];
    };
    return {key: "place", title: profile.isComparison ? "Function that allocated" : "Place",
            isText: true, value: (place) => place.function, cell};
}

function figureColumns({profile, metric, columns, found, inTime}) {
    const mask = found && found.stacks;
    const column = (key, title, values, format, more) => {
        const sums = profile.remember(`places ${key}`, [values, mask], () =>
            profile.sumByPlace(values, mask));
        return {key, title, format, value: ({index}) => sums[index], ...more};
    };
    const ofMetric = ({key, title, values, format, total}) =>
        column(key, title, values, format, {total, choice: {metric: key}});
    if (profile.isComparison) {
        const change = column("change", "Change", metric.values, metric.format, {isChange: true});
        return [{...change, rank: (place) => Math.abs(change.value(place))},
                column("before", "Before", metric.before, metric.plain),
                column("after", "After", metric.after, metric.plain)];
    }
    const unit = `${profile.unit[0].toUpperCase()}${profile.unit.slice(1)}s`;
    return [
        ...columns.flatMap((other) => other === metric && other.blocks
            ? [ofMetric(other), column("blocks", unit, other.blocks, formatCount)]
            : [ofMetric(other)]),
        ...inTime.length ? [] : [column("frees", "Frees", profile.figures.frees, formatCount)],
        ...inTime.length || mask ? [] : [field("mean_life", "Mean life", formatDuration)],
    ];
}

export function Places({question}) {
    const {profile, view, metric, found} = question;
    const opened = profile.placeWithKey(view.place), figures = figureColumns(question);
    const deciding = profile.isComparison ? figures.slice(0, 1) : figures;
    const isShown = (place) => deciding.some(({value}) => value(place));
    return h(Table, {
        id: "places",
        columns: [placeColumn(question, opened), ...figures],
        rows: profile.places.filter((place) => place === opened || isShown(place)),
        usualKey: profile.isComparison ? "change" : metric.key,
        keyOf: (place) => place.id === undefined ? keyOf(place) : place.id,
        opened,
        detail: opened && h(PlaceDetail, {
            question, place: opened, largestStack: culpritsOf(question).largest[opened.index]}),
        onRow: (place) => go({place: place === opened ? "" : keyOf(place)}),
        empty: found ? "No place has anything by way of what was sought."
            : profile.isComparison ? "No place has changed in this figure."
                : question.inTime.length ? "There is nothing in the chosen time."
                    : "Nothing was allocated.",
    });
}
