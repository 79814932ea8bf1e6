// Small pieces that several parts use. Preact writes every string as text, never as markup.
import {baseName} from "format";
import {h} from "preact";
import {keyOf} from "profile";
import {go} from "state";

export const classes = (...names) => names.filter(Boolean).join(" ");

export const Button = (text, onClick, more) => h("button", {onClick, ...more}, text);

export const Toggle = (text, isOn, onClick) =>
    Button(text, onClick, {"aria-pressed": isOn, class: "toggle"});

export const Hint = (...text) => h("p", {class: "hint"}, ...text);

export const Remarks = (texts) => texts.map((text) => h("p", {class: "remark"}, text));

export function wholeLocation({file, line, object}) {
    return [file && (line ? `${file}:${line}` : file), object].filter(Boolean).join(" in ");
}

// Frames of the views' JSON have neither a short label nor a location.
const labelOf = (frame) => frame.label || frame.function
    || `${baseName(frame.object || "")}+0x${(frame.offset || 0).toString(16)}`;
const locationOf = ({location, file, line, object}) => location !== undefined ? location
    : baseName(file || object || "") + (line ? `:${line}` : "");

export function FrameName(frame) {
    const title = [frame.function, wholeLocation(frame), frame.inlined && "inlined",
                   frame.caller_guessed && "its caller is a guess, from the frame pointer"];
    return h("span", {class: classes("frame", frame.isOwn && "own"),
                      title: title.filter(Boolean).join("\n")},
             h("span", {class: "name"}, labelOf(frame)), " ",
             h("span", {class: "location"}, locationOf(frame), frame.caller_guessed && " ?"));
}

export function openPlace(place, more) {
    go({tab: "", place: keyOf(place), ...more});
    const row = document.querySelector("tr.open");
    if (row) {
        row.scrollIntoView();
        row.querySelector("button").focus({preventScroll: true});
    }
}

// A link if the frame is a place of this profile.
export function PlaceLink(profile, frame, more) {
    const place = profile.placeWithKey(keyOf(frame));
    return place ? Button(FrameName(place), () => openPlace(place, more), {class: "link"})
        : FrameName(frame);
}

// For a container: the arrow keys go through the elements that its `data-stops` selects.
export function moveAmongStops(event) {
    const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
    const selector = event.currentTarget.dataset.stops;
    if (!step || !event.target.matches(selector))
        return;
    const stops = [...event.currentTarget.querySelectorAll(selector)];
    const next = stops[stops.indexOf(event.target) + step];
    event.preventDefault();
    if (next)
        next.focus();
}

export const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(3)}%`;
