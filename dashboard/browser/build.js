// Bundles the browser code into the folder given as the argument, with the licences of all that it takes in.

import { build } from "esbuild";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";

const outdir = process.argv[2];
const notice = "/*! The libraries in this file have their licences in licences.txt. */";

async function licenceOf(folder) {
  const { name, version, license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), "utf8")));
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

const { metafile } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/app.css", out: "app" },
    { in: "src/icon.svg", out: "icon" },
  ],
  outdir,
  chunkNames: "chunks/[name]-[hash]",
  assetNames: "chunks/[name]-[hash]",
  loader: { ".woff2": "file", ".svg": "copy" },
  banner: { js: notice, css: notice },
  bundle: true,
  splitting: true,
  minify: true,
  metafile: true,
  format: "esm",
  target: ["chrome120", "firefox121", "safari17"],
  logLevel: "warning",
});

// Only now, so that a running server is never without the chunks that stay.
const written = new Set(Object.keys(metafile.outputs).map((path) => basename(path)));
for (const file of await readdir(join(outdir, "chunks"))) {
  if (!written.has(file)) await rm(join(outdir, "chunks", file), { force: true });
}

const bundled = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
const packages = new Set(bundled.flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
const licences = await Promise.all([...packages].sort().map(licenceOf));
await writeFile(join(outdir, "licences.txt"), licences.join(`\n${"-".repeat(80)}\n`));
