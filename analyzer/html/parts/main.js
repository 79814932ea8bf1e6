// Draws the page anew whenever the reader or the server changes something.
import {App} from "app";
import {feed, followView, startFeed} from "feed";
import {h, render} from "preact";
import {ask} from "question";
import {go, setLocal, state, watchState} from "state";

// An element loses the focus when it is moved or removed.
function keepingFocus(change) {
    const focused = document.activeElement, home = focused.closest("section");
    change();
    if (document.activeElement === focused || focused === document.body)
        return;
    const heir = focused.isConnected ? focused : home;
    if (heir && document.activeElement === document.body)
        heir.focus({preventScroll: true});
}

function draw() {
    document.title = `${feed.profile.program} – Heapledger`;
    keepingFocus(() => render(h(App, {question: ask(feed.profile, state.view)}),
                              document.getElementById("app")));
}

function takeShortcut(event) {
    const search = document.getElementById("search");
    if (event.key === "Escape" && event.target === search) {
        go({q: ""});
    } else if (event.key === "/" && search && event.target !== search) {
        search.select();
        event.preventDefault();
    }
}

async function start() {
    const fallback = document.getElementById("fallback");
    fallback.hidden = true;
    try {
        await startFeed(draw);
    } catch (error) {
        fallback.hidden = false;
        throw error;
    }
    fallback.remove();
    watchState(() => {
        followView();
        draw();
    });
    addEventListener("keydown", takeShortcut);
    addEventListener("resize", () => setLocal({}));
    await followView();
    draw();
    const opened = document.querySelector(state.view.tab ? "#details" : "tr.open");
    if (opened)
        opened.scrollIntoView();
}

start();
