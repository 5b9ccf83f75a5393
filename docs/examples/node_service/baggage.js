// Passes each request's `baggage` header on to the fetch calls that it causes, so that digline can
// run samples concurrently. An application with OpenTelemetry does not need this file.
import { AsyncLocalStorage } from "node:async_hooks";
import { Server } from "node:http";

const baggage = new AsyncLocalStorage();
const { emit } = Server.prototype;
const { fetch } = globalThis;

Server.prototype.emit = function (event, ...rest) {
  const proceed = () => emit.call(this, event, ...rest);
  return event === "request" ? baggage.run(rest[0].headers.baggage, proceed) : proceed();
};

globalThis.fetch = (resource, options) => {
  const headers = new Headers(options?.headers ?? resource.headers);
  if (baggage.getStore()) headers.set("baggage", baggage.getStore());
  return fetch(resource, { ...options, headers });
};
