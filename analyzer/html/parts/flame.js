// The flame graph: callers on top, or inverted, the places. A zoom starts a new graph at that box,
// with a trail back out.
import {calleesOf, callersOf} from "branches";
import {boundsOf, Boxes, boxUnder, ROW_PIXELS} from "flame_boxes";
import {layOut, neighbour} from "flame_layout";
import {formatShare} from "format";
import {h} from "preact";
import {keyOf} from "profile";
import {Source} from "source";
import {go, setLocal, state} from "state";
import {Button, FrameName, Hint, PlaceLink, Toggle, wholeLocation} from "widgets";

const FIRST_ROWS = 32;
const TRAIL_ENDS = 3;

const pathText = (branch) => branch.path.map(({frame}) => keyOf(frame)).join(".");

function rootOf({profile, view, metric}) {
    const tree = view.fold ? profile.remember("folded", [], () => profile.tree.folded())
        : profile.tree;
    return profile.remember("flame root", [tree, metric, view.invert], () =>
        (view.invert ? callersOf : calleesOf)(tree, metric));
}

// As far as the path leads under this metric.
function follow(root, path = "") {
    let branch = root;
    for (const key of path.split(".")) {
        const child = branch.children.find(({frame}) => keyOf(frame) === key);
        if (!child)
            break;
        branch = child;
    }
    return branch;
}

function zoomTo(branch) {
    Object.assign(state.local, {flameRows: 0, flameCursor: "", flameHover: null});
    go({zoom: pathText(branch)});
    const top = document.getElementById("trail");
    if (top.getBoundingClientRect().top < 0)
        top.scrollIntoView();
}

function Trail(root, zoomed) {
    if (zoomed === root)
        return h("nav", {id: "trail", class: "hint"}, "Click a box to zoom in.");
    const steps = [root, ...zoomed.path];
    const isLong = steps.length > 2 * TRAIL_ENDS + 2 && !state.local.showsWholeTrail;
    const Step = (branch) => Button(branch.frame ? FrameName(branch.frame) : "all",
                                    () => zoomTo(branch),
                                    {class: "link", "aria-current": branch === zoomed});
    const items = !isLong ? steps.map(Step) : [
        ...steps.slice(0, TRAIL_ENDS).map(Step),
        Button(`${steps.length - 2 * TRAIL_ENDS} more`, () => setLocal({showsWholeTrail: true}),
               {class: "link"}),
        ...steps.slice(-TRAIL_ENDS).map(Step),
    ];
    return h("nav", {id: "trail", "aria-label": "Zoom"},
             items.map((item, i) => [i > 0 && " › ", item]));
}

function Reading({frame, value}, {metric}) {
    return h("p", {id: "reading", role: "status"},
        h("b", null, metric.format(value)),
        !metric.before && ` (${formatShare(value, metric.total)})`, " ",
        h("span", {class: "name"}, frame ? frame.function : "all"), " ",
        frame && h("span", {class: "hint"}, wholeLocation(frame), frame.inlined && ", inlined",
                   frame.caller_guessed && "; its caller is a guess"));
}

function Key({metric}) {
    const entries = metric.before ? [["more-3", "more"], ["less-3", "less"], ["same", "the same"]]
        : [["mine-0", "your code"], ["library-0", "libraries"]];
    return h("span", {class: "hint key"},
             entries.map(([name, text]) => [h("i", {class: `swatch ${name}`}), text, " "]));
}

function Tools(question) {
    const {view} = question, change = (changes) => () => go({...changes, zoom: ""});
    return h("div", {class: "bar"},
        h("div", {class: "group"},
          Toggle("Top-down", !view.invert, change({invert: ""})),
          Toggle("Inverted", Boolean(view.invert), change({invert: 1}))),
        Toggle("Fold libraries", Boolean(view.fold), change({fold: view.fold ? "" : 1})),
        Key(question));
}

function takeKey(event, cursor, zoomed) {
    const next = neighbour(cursor, event.key);
    if (next) {
        setLocal({flameCursor: pathText(next.branch), flameHover: null});
        document.querySelector("#flame .cursor").scrollIntoView({block: "nearest"});
    } else if (event.key === "Enter" || event.key === " ") {
        zoomTo(cursor.branch);
    } else if ((event.key === "Escape" || event.key === "Backspace") && zoomed.parent) {
        zoomTo(zoomed.parent);
    } else if (!event.key.startsWith("Arrow")) {
        return;
    }
    event.preventDefault();
}

function Graph(question, root, zoomed) {
    const {profile, found} = question, {local} = state;
    const pixels = document.body.clientWidth - 70, mostRows = local.flameRows || FIRST_ROWS;
    const {boxes, rows, isCut, drawing} = profile.remember(
        "flame", [zoomed, pixels, mostRows, found], () => {
            const layout = layOut(zoomed, pixels, mostRows);
            return {...layout, drawing: Boxes(layout, pixels, question)};
        });
    const boxAt = (path) => {
        const branch = follow(root, path);
        return boxes.find((box) => box.branch === branch);
    };
    const cursor = boxAt(local.flameCursor) || boxes[0];
    const hovered = typeof local.flameHover === "string" && boxAt(local.flameHover);
    const hover = (box) => {
        const path = box && pathText(box.branch);
        if (path !== local.flameHover)
            setLocal({flameHover: path});
    };
    return [
        Reading((hovered || cursor).branch, question),
        h("div", {
            id: "flame", tabindex: 0, role: "application",
            style: {height: `${ROW_PIXELS * rows}px`},
            "aria-label": "Flame graph. Arrow keys move, Enter zooms in and Escape out.",
            onClick: (event) => boxUnder(event, boxes) && zoomTo(boxUnder(event, boxes).branch),
            onPointerMove: (event) => hover(boxUnder(event, boxes)),
            onPointerLeave: () => hover(null),
            onKeyDown: (event) => takeKey(event, cursor, zoomed),
        }, drawing, h("div", {class: "cursor", style: boundsOf(cursor)}),
          hovered && h("div", {class: "hovered", style: boundsOf(hovered)})),
        isCut && Button("Show deeper calls", () => setLocal({flameRows: 2 * mostRows}),
                        {class: "more-rows"}),
    ];
}

export function Flame({question}) {
    const {profile, view, metric} = question;
    const root = rootOf(question), zoomed = follow(root, view.zoom), {frame} = zoomed;
    return [
        Tools(question),
        Trail(root, zoomed),
        root.width ? Graph(question, root, zoomed) : Hint(`${metric.title}: there is nothing.`),
        frame && h("div", {class: "panel source"},
                   h("h3", null, PlaceLink(profile, frame)), frame.line && Source(profile, frame)),
    ];
}
