// Opens the page. A view is one module, named in this table.

import { load } from "./model/data.js";
import { startShell } from "./parts/shell.js";
import { density } from "./views/density.js";
import { flame } from "./views/flame.js";
import { graph } from "./views/graph.js";
import { nesting } from "./views/nesting.js";
import { source } from "./views/source.js";
import { statistics } from "./views/statistics.js";
import { summary } from "./views/summary.js";
import { timeline } from "./views/timeline.js";
import { tree } from "./views/tree.js";

const VIEWS = [summary, tree, statistics, flame, graph, source, nesting, density, timeline];

load(document.getElementById("data")?.textContent ?? "").then(
  () => startShell(VIEWS),
  (error) => document.body.replaceChildren(`This page is damaged, or the browser is too old for it: ${error}`),
);
