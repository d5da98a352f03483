import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { queries } from "./api/queries";
import { App } from "./app/App";
import { complain } from "./ui/Toasts";

// A file dropped beside its target would otherwise replace the page, and end its uploads.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.target instanceof HTMLInputElement || event.preventDefault());
}

// A page that keeps its last answer has to say that it is no longer live.
queries.getQueryCache().config.onError = (error, { state }) => {
  if (state.data !== undefined) complain(error);
};

render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
  document.getElementById("app")!,
);
