import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ClusterView } from "../views.js";
import { Application } from "./application.js";
import { holdTicket, Refusal, signIn, useJson } from "./client.js";
import { Overview } from "./overview.js";

/** `#/APPLICATION/STAGE`, with either left out. */
function useRoute(): { id?: string; stageId?: number } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const [, id, stage] = /^#\/(\w+)(?:\/(\d+))?$/.exec(hash) ?? [];
  return { id, stageId: stage === undefined ? undefined : Number(stage) };
}

function App() {
  const { id, stageId } = useRoute();
  const { data: cluster, error } = useJson<ClusterView>("cluster", true);
  const isRefused = error instanceof Refusal && error.status === 401;
  const link = error ? "Disconnected" : cluster?.live ? "Live" : "Saved runs";
  return (
    <>
      <header>
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" /> Croupier
        </a>
        {id && <a href="#/">All applications</a>}
        {cluster && <span class={`link ${error ? "failed" : cluster.live ? "done" : ""}`}>{link}</span>}
      </header>
      <main>
        {isRefused ? (
          <SignIn />
        ) : id ? (
          <Application key={id} id={id} stageId={stageId} />
        ) : (
          cluster && <Overview cluster={cluster} />
        )}
      </main>
    </>
  );
}

function SignIn() {
  const [token, setToken] = useState("");
  const [isWrong, setWrong] = useState(false);
  const submit = (event: Event) => {
    event.preventDefault();
    signIn(token.trim()).then(
      () => location.reload(),
      () => setWrong(true),
    );
  };
  return (
    <form class="card sign-in" onSubmit={submit}>
      <h1>This link has no valid ticket</h1>
      <p>
        Open the link that <code>croupier status</code> prints, or enter the cluster's token.
      </p>
      <input
        type="password"
        aria-label="Token"
        autocomplete="off"
        onInput={(event) => setToken(event.currentTarget.value)}
      />
      <button type="submit">Sign in</button>
      {isWrong && <p role="alert">The token was refused.</p>}
    </form>
  );
}

holdTicket();
render(<App />, document.body);
