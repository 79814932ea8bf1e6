// What the reader has chosen. `view` is kept in the address, so that Back works and a link can be
// sent; `local` is what does not deserve that, such as the box under the pointer.

export const state = {view: {}, local: {}};

let changed = () => {};
let address = null;

function readAddress() {
    if (location.hash === address)
        return;
    address = location.hash;
    state.view = Object.fromEntries(new URLSearchParams(address.slice(1)));
    changed();
}

export function watchState(listener) {
    readAddress();
    changed = listener;
    addEventListener("hashchange", readAddress);
}

// Changes the view but not yet the address, as during a drag. An empty value removes a choice.
export function preview(changes) {
    state.view = Object.fromEntries(Object.entries({...state.view, ...changes})
        .filter(([, value]) => value || value === 0).map(([key, value]) => [key, String(value)]));
    changed();
}

// With `replaces`, Back passes over the view that this one follows.
export function go(changes, replaces = false) {
    preview(changes);
    // A bare # would scroll to the top.
    const next = `#?${new URLSearchParams(state.view)}`;
    if (next === address)
        return;
    address = next;
    if (replaces)
        location.replace(address);
    else
        location.assign(address);
}

export function setLocal(changes) {
    Object.assign(state.local, changes);
    changed();
}

export const NO_TIME = {at: "", from: "", to: ""};
