// Draws a flame graph's boxes. Those with room for a label are elements; the many others are
// a few paths, which costs the browser far less.
import {h} from "preact";
import {classes} from "widgets";

export const ROW_PIXELS = 20;
const LABEL_PIXELS = 36;

export const boundsOf = ({left, width, row}) =>
    `left:${100 * left}%;width:${100 * width}%;top:${ROW_PIXELS * row}px`;

function colorOf({frame, value, width}, {metric, found}) {
    if (!frame)
        return "all";
    const strength = Math.ceil(3 * Math.abs(value) / width);
    const change = value ? `${value > 0 ? "more" : "less"}-${strength}` : "same";
    const owner = `${frame.isOwn ? "mine" : "library"}-${frame.label.length % 3}`;
    return classes(metric.before ? change : owner, frame.isOwn && "own",
                   found && (found.frames.has(frame) ? "match" : "dim"));
}

function Box(box, question) {
    const {frame, value} = box.branch;
    return h("div", {class: `box ${colorOf(box.branch, question)}`, style: boundsOf(box)},
             frame ? frame.label : "all",
             h("span", null, ` ${frame ? frame.location : ""}  ${question.metric.format(value)}`));
}

function Slivers(boxes, rows, pixels, question) {
    const paths = new Map();
    for (const {branch, left, width, row} of boxes) {
        const color = colorOf(branch, question), side = (width * pixels - 0.7).toFixed(1);
        paths.set(color, `${paths.get(color) || ""}M${(left * pixels).toFixed(1)},`
            + `${ROW_PIXELS * row}h${side}v${ROW_PIXELS - 1}h-${side}z`);
    }
    return h("svg", {viewBox: `0 0 ${pixels} ${ROW_PIXELS * rows}`, preserveAspectRatio: "none"},
             [...paths].map(([color, d]) => h("path", {class: color, d})));
}

export function Boxes({boxes, rows}, pixels, question) {
    const hasLabel = ({width}) => width * pixels >= LABEL_PIXELS;
    return h("div", null,
             Slivers(boxes.filter((box) => !hasLabel(box)), rows, pixels, question),
             h("div", {class: "boxes"}, boxes.filter(hasLabel).map((box) => Box(box, question))));
}

export function boxUnder({clientX, clientY, currentTarget}, boxes) {
    const {left, top, width} = currentTarget.getBoundingClientRect();
    const x = (clientX - left) / width, row = Math.floor((clientY - top) / ROW_PIXELS);
    return boxes.find((box) => box.row === row && x >= box.left && x < box.left + box.width);
}
