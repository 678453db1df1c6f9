// import {search} from "./query.js"; await search("pears", {page: 1}) gives what harvest serve's /search.json answers.
let build, engine, failures = 0;

async function currentBuild() {
  const response = await fetch(new URL("build.json", import.meta.url), {cache: "no-cache"});
  if (!response.ok) throw new Error(`${response.url}: status ${response.status}`);
  return response.json();
}

function ask(words, options) {
  // The engine comes with its build, so the two always agree. A browser never retries the URL of a failed import.
  engine ??= import(`./${build}/search-engine.js${failures ? `?${failures}` : ""}`).then(module => module.open());
  return engine.then(search => search(words, options)).catch(error => {
    [engine, failures] = [null, failures + 1];
    throw error;
  });
}

export async function search(words, options = {}) {
  // The site may have been built anew since the last search. That is asked meanwhile, and so costs no time.
  const used = build, [answer, current] = await Promise.allSettled([used && ask(words, options), currentBuild()]);
  if (used && answer.status === "fulfilled" && (current.value ?? used) === used) return answer.value;
  const latest = await currentBuildOr(current, used);
  if (latest !== build) [build, engine] = [latest, null];
  return ask(words, options);
}

// After a failure it is asked again, as the build may have been replaced during the search.
const currentBuildOr = (current, used) => current.value && current.value !== used ? current.value : currentBuild();
