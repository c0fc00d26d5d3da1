import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, type Failure } from "../api/client";
import { signIn } from "../api/session";
import { Brand } from "../parts/brand";
import { useTitle } from "../parts/page";

function Problem({ failure }: { failure: Failure }) {
  return (
    <p class="notice bad" role="alert">
      {failure.status === 401 ? (
        <span>
          <strong>The server refused this key.</strong> It may be mistyped or revoked. On the server,{" "}
          <code>warpwatch keys create NAME</code> makes a new key.
        </span>
      ) : (
        <span>
          <strong>{failure.status === undefined ? "The server is unreachable." : "Could not sign in."}</strong>{" "}
          {failure.message}
        </span>
      )}
    </p>
  );
}

/** `refusal` is the answer that ended the last session. */
export function SignInPage({ refusal }: { refusal: Failure | undefined }) {
  const field = useRef<HTMLInputElement>(null);
  const [failure, setFailure] = useState(refusal);
  const [checking, setChecking] = useState(false);
  useTitle("Sign in");
  useLayoutEffect(() => field.current?.focus(), []);

  const check = async (key: string) => {
    setChecking(true);
    setFailure(undefined);
    const answer = await get("status", key);
    setChecking(false);
    if (answer.ok) {
      signIn(key);
    } else {
      setFailure(answer);
      field.current?.select();
    }
  };
  const submit = (event: Event) => {
    event.preventDefault();
    // People paste the whole sign-in link, too.
    if (field.current && !checking) void check(field.current.value.replace(/^.*#key=/, "").trim());
  };

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <Brand />
        <h1>Sign in</h1>
        {failure && <Problem failure={failure} />}
        <label>
          API key
          <input ref={field} type="password" autocomplete="current-password" required />
        </label>
        <button type="submit" class="button primary" aria-busy={checking}>
          Sign in
        </button>
        <p class="minor">
          The first run of <code>warpwatch up</code> prints a sign-in link, and{" "}
          <code>warpwatch keys create NAME</code> makes more keys. The key stays in this browser until you sign out.
        </p>
      </form>
    </main>
  );
}
