"""The one path of every model call: store, budget, concurrency, retries."""

from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack

from evo_mas.config.models import JUDGE, OPTIMIZER, BudgetSettings, ModelSettings
from evo_mas.errors import InputError, Paused, RequestRejected
from evo_mas.models.attempt import Call, GatewayState
from evo_mas.models.call import REJECTED, Reply, Request
from evo_mas.models.call_store import CallStore
from evo_mas.models.hard_cap import HardCap, TooDear, check_prices
from evo_mas.models.in_flight import InFlight
from evo_mas.models.output_cap import ReplyLengths
from evo_mas.models.replicas import Transport
from evo_mas.models.reply_check import ReplyCheck
from evo_mas.models.route import Route, call_key
from evo_mas.models.service import Service
from evo_mas.models.spend import Spend
from evo_mas.models.streaming import TextStream
from evo_mas.usage import Usage

PATIENCE_SECONDS = 70.0  # outlasts a per-minute rate limit
_TOO_DEAR = "too_dear"  # in a stored rejection: the bytes of a prompt that the budget had no room for
DIVERGED = (
    "Resuming would diverge from the record, so nothing was paid. evo-mas, its libraries or your own code "
    "may have changed. Restore them, or start in a new folder; `start` can seed it from this run's export."
)


class Gateway:
    """Without a store nothing is cached or merged, and cancelling a call cancels its request."""

    def __init__(
        self,
        models: Mapping[str, ModelSettings],
        *,
        store: CallStore | None = None,
        budget: BudgetSettings | None = None,
        transport: Transport | None = None,
        patience: float | None = None,
        on_notice: Callable[[str], None] = lambda text: None,
    ) -> None:
        budget = budget or BudgetSettings()
        check_prices(budget, models.values())
        self.notices: list[str] = []
        self.replay_only = False  # while true, a call that is not stored is refused
        self._on_notice = on_notice
        self._models = models
        self._budget = budget
        self._store = store
        self._transport = transport
        self._patience = PATIENCE_SECONDS if patience is None else patience
        self._hard_cap = HardCap(budget, store.ledger if store else Spend())
        self._state = GatewayState(self._hard_cap, store, self._notice)
        self._routes: dict[str, Route] = {}
        self._in_flight = InFlight()
        # A run that has lost calls may lose more, so it learns its caps from the replies that it replays.
        self._relearning = store is not None and store.unanswered.ever_lost
        self._closing = AsyncExitStack()

    async def __aenter__(self) -> "Gateway":
        async with AsyncExitStack() as closing:
            await self._open_routes(closing)
            if self._store is not None:
                closing.callback(self._store.commit)
                closing.push_async_callback(self._in_flight.drain)
            self._closing = closing.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._state.halt = self._state.halt or Paused("The run is stopping.")
        await self._closing.aclose()

    async def call(self, request: Request) -> Reply:
        if request.reported is not None:
            return await self._book(request.reported, request.purpose)
        route = self._route(request.model)
        body = route.body(request)
        key = call_key(request, body)
        stream = TextStream(request.on_text) if request.on_text else None
        if self._store is None:
            reply = await route.service.answer(route.call(request, body, key, stream))
        else:
            stored = None if key in self._in_flight else self._stored(key, route, self._store)
            if stored is None:
                self._refuse_in_replay()
                call = route.call(request, body, key, stream)
                call.unanswered, self._relearning = self._store.unanswered, False
                stored = await self._in_flight.join(call, lambda call: self._fetch(route.service, call))
            elif self._relearning and stored.failure is None:
                route.cap(request).record(stored.completion_tokens, reasoned=False)
            reply = self._checked(stored, route.check, self._store)
        if stream is not None:
            stream.finish(reply.text)
        return reply

    def require_room(self, usage: Usage) -> None:
        """Refuses, as `call` would, calls that are about to be made elsewhere."""
        self._refuse_in_replay()
        self._hard_cap.require_room(usage)

    async def check(self) -> None:
        """Finds a wrong key, address or name among the further models before the first one spends much."""
        default = self._route("").service
        for service, route in {route.service: route for route in self._routes.values()}.items():
            if service is not default:
                request = Request("", ())
                await service.health.confirm(route.call(request, route.body(request), b""))

    @property
    def spent(self) -> Usage:
        return self._hard_cap.ledger.total.spent

    @property
    def seconds(self) -> float:
        """Run time, earlier sittings included."""
        return self._hard_cap.ledger.seconds

    @property
    def hold_back(self) -> Usage:
        """The part of the hard cap that is closed to calls for now."""
        return self._hard_cap.hold_back

    @hold_back.setter
    def hold_back(self, usage: Usage) -> None:
        self._hard_cap.hold_back = usage

    @property
    def hold_back_seconds(self) -> float:
        return self._hard_cap.hold_back_seconds

    @hold_back_seconds.setter
    def hold_back_seconds(self, seconds: float) -> None:
        self._hard_cap.hold_back_seconds = seconds

    def _stored(self, key: bytes, route: Route, store: CallStore) -> Reply | None:
        reply = store.get(key)
        size = reply.message.get(_TOO_DEAR) if reply and reply.failure == REJECTED and reply.message else None
        if size and not self._hard_cap.takes_most(size, route.settings):
            store.forget([key])
            return None
        return reply

    def _checked(self, reply: Reply, check: ReplyCheck | None, store: CallStore) -> Reply:
        if check is not None and (problem := check.problem(reply, more_coming=bool(self._in_flight))):
            # They say nothing about the rows, so they must be asked again once the service is put right.
            store.forget(check.useless)
            self._state.halt = self._state.halt or InputError(problem)
            self._state.raise_if_halted()
        if reply.failure == REJECTED:
            raise RequestRejected(reply.text)
        return reply

    def _refuse_in_replay(self) -> None:
        if self.replay_only:
            raise InputError(DIVERGED)

    async def _book(self, reply: Reply, purpose: str) -> Reply:
        """A call made elsewhere is already billed, so it is never refused. It counts once for its key."""
        assert self._store is not None
        if self._store.get(reply.key) is None:
            self._hard_cap.ledger.charge(purpose, 1, reply.prompt_tokens + reply.completion_tokens, reply.usd)
            self._store.add(reply)
            await self._store.saved()
        return reply

    async def _fetch(self, service: Service, call: Call) -> Reply:
        assert self._store is not None
        try:
            return await service.answer(call)
        except RequestRejected as rejection:
            cause = {_TOO_DEAR: rejection.size} if isinstance(rejection, TooDear) else None
            reply = Reply(str(rejection), 0, 0, REJECTED, key=call.key, message=cause)
            self._store.add(reply)
            await self._store.saved()
            return reply
        except (InputError, Paused) as error:
            self._state.halt = self._state.halt or error
            raise

    async def _open_routes(self, closing: AsyncExitStack) -> None:
        services: dict[str, Service] = {}
        longest = self._store.longest_recent_reply() if self._store else 0
        for name, settings in self._models.items():
            # The optimizer and the judge share the team's slots when they share its service.
            address = settings.model_dump_json(exclude={"temperature", "max_tokens", "extra_body", "prices"})
            if address not in services:
                transport = self._transport or await _connect(settings, closing)
                services[address] = Service(settings, transport, self._state, self._patience)
            helper = name in (OPTIMIZER, JUDGE)
            lengths = ReplyLengths(settings, self._budget, helper=helper, stored=longest)
            lengths.lossy = self._relearning
            check = None if helper else ReplyCheck(settings, served=self._state.resumed)
            self._routes[name] = Route(settings, services[address], lengths, check)
        if self._routes:
            self._routes[""] = next(iter(self._routes.values()))

    def _route(self, model: str) -> Route:
        try:
            return self._routes[model]
        except KeyError:
            known = ", ".join(name for name in self._models if name not in (OPTIMIZER, JUDGE))
            raise InputError(f"The model {model!r} is not configured. Configured: {known}.") from None

    def _notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
            self._on_notice(text)


async def _connect(settings: ModelSettings, closing: AsyncExitStack) -> Transport:
    from evo_mas.models.connect import connect  # the SDK takes a second to import

    return await connect(settings, closing)
