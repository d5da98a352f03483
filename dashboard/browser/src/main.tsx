import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { queries } from "./api/queries";
import { App } from "./app/App";

// A file dropped beside its target would otherwise replace the page, and end its uploads.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.target instanceof HTMLInputElement || event.preventDefault());
}

render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
  document.getElementById("app")!,
);
