// Where the figures come from: the file itself, or the server. There is a dataset for each kind of
// memory and each scope, such as one process.
import {Profile} from "profile";

const embedded = [...document.querySelectorAll("script[data-kind]")];

export const FIRST_KIND = embedded[0].dataset.kind;

const scriptOf = ({kind, scope}) =>
    embedded.find(({dataset}) => dataset.kind === kind && dataset.scope === scope);

export const isEmbedded = (part) => Boolean(scriptOf(part));

async function unpack(stream, part) {
    const text = new Response(stream.pipeThrough(new DecompressionStream("deflate")));
    return new Profile(await text.json(), part);
}

export function readEmbedded(part) {
    const characters = atob(scriptOf(part).textContent);
    const bytes = new Uint8Array(characters.length);
    for (let i = 0; i < bytes.length; i++)
        bytes[i] = characters.charCodeAt(i);
    return unpack(new Blob([bytes]).stream(), part);
}

export async function askServer(path, parameters) {
    const response = await fetch(`${path}?${new URLSearchParams(parameters)}`);
    if (!response.ok)
        throw new Error((await response.text()).trim());
    return response;
}

export async function readServed(part) {
    return unpack((await askServer("page/data", part)).body, part);
}
