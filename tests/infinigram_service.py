"""An imitation of the hosted service on loopback, around infini-gram's real engine."""

from infini_gram.engine import InfiniGramEngine

from fakes import LoopbackServer
from quco.infinigram.v4.folder import TOKENIZERS
from quco.infinigram.v4.tokenizer import ModelTokenizer


class HostedService(LoopbackServer):
    def __init__(self, folder):
        super().__init__()
        self.engine = InfiniGramEngine(str(folder), eos_token_id=50256)
        self.tokenizer = ModelTokenizer(TOKENIZERS["gpt2"])

    def handle(self, request):
        body = request.body
        if body is None:
            return request.reply(200, [{"index": "v4_test_gpt2", "desc": ""}])
        if len(body.get("query", "")) > 1000 or body.get("max_diff_tokens", 1) > 1000:
            return request.reply(200, {"error": "over a limit"})
        ids = body["query_ids"] if "query_ids" in body else self.parse(body["query"])
        nested = bool(ids) and isinstance(ids[0], list)
        if nested and max(map(len, ids)) > 4:
            return request.reply(200, {"error": "too many terms"})
        options = {k: v for k, v in body.items() if k.startswith("max")}
        reply = getattr(self.engine, body["query_type"] + "_cnf" * nested)(ids, **options)
        for document in reply.get("documents", []):
            document["spans"] = [[self.tokenizer.decode(document["token_ids"]), None]]
        return request.reply(200, reply | {"token_ids": ids, "tokens": ids})

    def parse(self, query):
        clauses = [
            [self.tokenizer.encode(f" {term}") if term else [] for term in clause.split(" OR ")]
            for clause in query.split(" AND ")
        ]
        return clauses if " AND " in query or " OR " in query else clauses[0][0]
