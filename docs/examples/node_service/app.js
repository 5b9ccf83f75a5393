// A support service that knows nothing of digline.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import OpenAI from "openai";

const SYSTEM = "You are Northwind's support. Refunds take 10 days. Parcels take 3 days.";
const openai = new OpenAI();

async function answer(question) {
  const reply = await openai.chat.completions.create({
    model: "gpt-4o-mini",
    messages: [
      { role: "system", content: SYSTEM },
      { role: "user", content: question },
    ],
  });
  return reply.choices[0].message.content;
}

createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(405).end();
  try {
    const { question } = await json(request);
    const body = JSON.stringify({ text: await answer(question) });
    response.writeHead(200, { "content-type": "application/json" }).end(body);
  } catch (error) {
    console.error(error);
    response.writeHead(500).end();
  }
}).listen(process.env.PORT ?? 3000, "127.0.0.1");
