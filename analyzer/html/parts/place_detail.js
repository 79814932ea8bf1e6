// All about one place: its stacks, its source, its history, and its blocks' sizes and lives.
import {Blocks} from "blocks";
import {callersOf} from "branches";
import {ByteAxis, ceilingOf, Plot, TimeAxis, visibleIndexes} from "chart";
import {formatBytes, formatCount, formatDuration, withoutZeros} from "format";
import {h} from "preact";
import {keyOf} from "profile";
import {Source} from "source";
import {StackTree} from "stack_tree";
import {state} from "state";
import {shownSpan, timesOf} from "timeline";
import {Hint, percent, wholeLocation} from "widgets";

const HISTORY_PIXELS = 300;

const Panel = (name, title, ...content) =>
    h("div", {class: `panel ${name}`}, h("h3", null, title), ...content);

function History(question, place) {
    const {profile} = question, span = shownSpan(question);
    return profile.remember("place history", [place, span.start, span.end], () => {
        const [levels] = profile.history.levelsOf([place]), times = timesOf(profile);
        const indexes = visibleIndexes(times, span), top = ceilingOf(indexes.map((i) => levels[i]));
        return h("div", {class: "small-plot"},
            h("div", {class: "lane"}, ByteAxis(top, 2),
              Plot(span, top, times, indexes, [{className: "area", levels},
                                               {className: "outline", levels, isLine: true}])),
            TimeAxis(span, HISTORY_PIXELS));
    });
}

// The limits of a class: the lower one belongs to it.
function className(number, limitOf, format) {
    const [low, high] = [number - 1, number].map((i) => withoutZeros(format(limitOf(i))));
    if (!number)
        return `under ${high}`;
    return `${low.split(" ")[1] === high.split(" ")[1] ? low.split(" ")[0] : low} – ${high}`;
}

const sizeClassName = (number) => className(number, (i) => 2 ** i, formatBytes);
const lifeClassName = (number) => className(number, (i) => 1000 * 10 ** i, formatDuration);

// `counts` are pairs of a class and its blocks.
function Histogram(counts, nameOf) {
    const most = Math.max(...counts.map(([, count]) => count));
    return h("table", {class: "histogram"}, h("tbody", null,
        [...counts].sort(([a], [b]) => a - b).map(([number, count]) => h("tr", null,
            h("th", null, nameOf(number)),
            h("td", {class: "share", style: {"--share": percent(count, most)}},
              formatCount(count))))));
}

function Spreads(profile, place) {
    const unknown = profile.from_statistics && "Live statistics do not count them by class.";
    return [
        Panel("sizes", "Sizes, in the whole run",
              place.sizes.length ? Histogram(place.sizes, sizeClassName) : Hint(unknown)),
        Panel("lives", `Lives of freed ${profile.unit}s, in the whole run`,
              place.lives.length ? Histogram(place.lives, lifeClassName)
                  : Hint("mean_life" in place ? unknown : "None was freed."),
              "mean_life" in place && Hint(`Mean ${formatDuration(place.mean_life)}, longest `,
                                           `${formatDuration(place.longest_life)}.`)),
    ];
}

// The frame that the reader picked, or else their own line in the largest stack.
function sourceFrame(profile, place, stack) {
    const {picked} = state.local;
    if (picked && picked.place === keyOf(place))
        return picked.frame;
    const frames = stack < 0 ? [] : profile.framesOf(stack);
    const own = frames[profile.nearestOwn(frames)];
    return own && own.line ? own : place;
}

export function PlaceDetail({question, place, largestStack}) {
    const {profile, metric, found} = question;
    const root = profile.remember("place stacks", [place, metric, found], () =>
        callersOf(profile.tree, metric, (stack) =>
            profile.placeOf[stack] === place.index && (!found || found.stacks[stack])));
    const frame = sourceFrame(profile, place, largestStack);
    return h("div", {id: "place"},
        h("p", {class: "whole-name"}, h("b", null, place.function), " ",
          h("span", {class: "hint"}, wholeLocation(place))),
        place.verdict && h("p", {class: "verdict"},
                           `Verdict on the whole run: ${place.verdict_text}; ${place.evidence}`,
                           place.verdict === "growing" ? ", by the stacks that grow." : "."),
        h("div", {class: "panels"},
          Panel("stacks", `Its stacks${found ? " that match" : ""}: ${metric.title}`,
                h(StackTree, {key: keyOf(place), root, metric, place, shown: frame})),
          Panel("source", "Source", Source(profile, frame))),
        !profile.isComparison && h("div", {class: "panels"},
            profile.history && Panel("history", "Its live bytes", History(question, place)),
            Spreads(profile, place)),
        profile.served && "id" in place && h(Blocks, {key: place.id, question, place}));
}
