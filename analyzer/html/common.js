// Numbers as the analyzer's text views write them, and the little that the page needs of the DOM.
// Names reach the page only as text nodes and on canvases, never as markup.
/* exported byId, element, formatBytes, formatCount, formatSeconds, formatShare, counted, showTip,
   hideTip, prepareCanvas, themeColor */

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
}

const threeDigits = (value) => value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
const formatCount = (count) => count.toLocaleString("en-US");
const formatShare = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
const counted = (count, one, many = `${one}s`) =>
    `${formatCount(count)} ${count === 1 ? one : many}`;

function formatBytes(bytes) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let unit = 0;
    for (; bytes >= 1024 && unit + 1 < units.length; unit++)
        bytes /= 1024;
    return `${unit ? threeDigits(bytes) : Math.round(bytes)} ${units[unit]}`;
}

function formatSeconds(seconds) {
    const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"]];
    const unit = units.find(([size]) => seconds >= (size > 1 ? 2 * size : size));
    if (unit)
        return `${threeDigits(seconds / unit[0])} ${unit[1]}`;
    return seconds ? `${Math.round(seconds * 1e9)} ns` : "0";
}

function showTip(event, text) {
    const tip = byId("tip");
    Object.assign(tip, {textContent: text, hidden: false});
    tip.style.left = "0";
    const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20);
    const fitsBelow = event.clientY + 18 + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.max(0, left)}px`;
    tip.style.top = `${event.clientY + (fitsBelow ? 18 : -8 - tip.offsetHeight)}px`;
}

function hideTip() {
    byId("tip").hidden = true;
}

const themeColor = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

// Clears the canvas, and returns a context that draws in CSS pixels.
function prepareCanvas(canvas) {
    const longestSide = 16000;
    const scale = Math.min(devicePixelRatio, longestSide / canvas.clientHeight);
    canvas.width = canvas.clientWidth * scale;
    canvas.height = canvas.clientHeight * scale;
    const context = canvas.getContext("2d");
    context.scale(scale, scale);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    return context;
}
