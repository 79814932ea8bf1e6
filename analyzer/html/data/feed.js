// Keeps `feed.profile` the one that the view asks for, and up to date while the program runs.
import {FIRST_KIND, isEmbedded, readEmbedded, readServed} from "datasets";
import {state} from "state";

const REFRESH_MILLISECONDS = 1000;
const WHOLE = {kind: FIRST_KIND, scope: ""};

// `pause` says why new figures are not shown, and `failure` why there are none. If what the view
// asks for `isMissing`, the profile is still the one from before.
export const feed = {profile: null, isLoading: false, isMissing: false, pause: "", failure: ""};

let changed, requested = WHOLE, pointerRelease = Promise.resolve();

const wantedPart = () => ({kind: state.view.kind || FIRST_KIND, scope: state.view.scope || ""});
const isSamePart = (a, b) => a.kind === b.kind && a.scope === b.scope;
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

function announce(changes) {
    Object.assign(feed, changes);
    changed();
}

async function read(part) {
    if (feed.profile.served)
        return readServed(part);
    if (!isEmbedded(part))
        throw new Error("this file does not hold it");
    return readEmbedded(part);
}

export async function followView() {
    const part = wantedPart();
    if (isSamePart(part, requested))
        return;
    requested = part;
    announce({isLoading: true});
    const outcome = await read(part).then((profile) => ({profile, failure: ""}), (error) =>
        ({failure: `Cannot show ${part.scope || part.kind}: ${error.message}`}));
    if (requested === part)
        announce({...outcome, isLoading: false, isMissing: !outcome.profile});
}

function reasonToPause() {
    if (state.local.isPaused)
        return "Paused";
    if (document.hidden)
        return "Paused while hidden";
    return getSelection().isCollapsed ? "" : "Paused while text is selected";
}

export function notePause() {
    const pause = feed.profile.recording ? reasonToPause() : "";
    if (pause !== feed.pause)
        announce({pause});
}

// Rows that moved between the press and the release would lose the click.
function holdDuringPress() {
    pointerRelease = new Promise((release) => {
        for (const type of ["pointerup", "pointercancel", "contextmenu"])
            addEventListener(type, () => setTimeout(release), {once: true, capture: true});
    });
}

// Returns how long the server took.
async function refresh() {
    const shown = feed.profile, start = performance.now();
    try {
        const profile = await readServed(shown.part), cost = performance.now() - start;
        await pointerRelease;
        if (feed.profile === shown && !reasonToPause())
            announce({profile, failure: feed.isMissing ? feed.failure : ""});
        return cost;
    } catch (error) {
        announce({failure: "The server does not answer; these are its last figures"});
        return 0;
    }
}

// A large profile is fetched less often, so that the server has time to follow the program.
async function keepRefreshing() {
    for (let cost = 0; feed.profile.served;) {
        await sleep(Math.max(REFRESH_MILLISECONDS, 4 * cost));
        notePause();
        if (feed.profile.recording && !feed.pause && !feed.isLoading)
            cost = await refresh();
    }
}

export async function startFeed(listener) {
    changed = listener;
    feed.profile = await readEmbedded(WHOLE);
    addEventListener("pointerdown", holdDuringPress, true);
    document.addEventListener("selectionchange", notePause);
    document.addEventListener("visibilitychange", notePause);
    keepRefreshing();
}
