import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.streams.errors.InvalidStateStoreException;

/** Run it with `ksim exec -- java StockServiceTest`. It needs no test framework, and fits any. */
public final class StockServiceTest {
    private static final String CHANGELOG = "shop-levels-changelog";
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    private StockServiceTest() {}

    public static void main(String[] args) throws Exception {
        // The changelog is as an earlier run left it. Only broker 3 has it, so that it can go offline alone.
        ksim("topic stock replicas=1,2", "topic __consumer_offsets replicas=1,2",
                "topic " + CHANGELOG + " replicas=3 cleanup.policy=compact",
                "seed " + CHANGELOG + " key=tea value=10 value=20 value=30");
        slowTheChangelog("start");
        try (var service = new StockService(System.getenv("KAFKA_BOOTSTRAP_SERVERS"))) {
            throwsUntilTheStoreIsRestored(service);
            throwsAgainDuringARebalance(service);
            givesUpWhileTheChangelogIsOffline(service);
        }
    }

    private static void throwsUntilTheStoreIsRestored(StockService service) throws Exception {
        expectAway(service, "start");
        expectRetriesToGet(service, "30", "heal start");
    }

    private static void throwsAgainDuringARebalance(StockService service) throws Exception {
        ksim("seed stock key=tea value=40", "wait offset shop stock/0 committed=1");
        expect("40".equals(service.level("tea")), "a running service answers at once");

        // The instance loses its task, gets it back, and has to restore the store.
        slowTheChangelog("rebalance");
        ksim("evict shop");
        expectAway(service, "rebalance");
        expectRetriesToGet(service, "40", "heal rebalance");
    }

    private static void givesUpWhileTheChangelogIsOffline(StockService service) throws Exception {
        slowTheChangelog("outage");
        ksim("evict shop");
        expectAway(service, "outage");
        ksim("stop 3", "heal outage", "expect partition " + CHANGELOG + "/0 leader=none");

        expectThrow(TimeoutException.class, () -> service.level("tea", Duration.ofSeconds(1)));
        expect(!service.isReady(), "a service without its changelog is not ready");
        expectRetriesToGet(service, "40", "start 3");
    }

    private static void slowTheChangelog(String fault) {
        ksim("inject fetch delay=5m topic=" + CHANGELOG + " name=" + fault);
    }

    /** Once the fault has been hit, the service is in the middle of restoring. */
    private static void expectAway(StockService service, String fault) throws Exception {
        ksim("wait fault " + fault + " within=2m");
        await(() -> !service.isReady(), "a service that restores is not ready");
        expectThrow(InvalidStateStoreException.class, () -> service.level("tea"));
    }

    /** The cure comes while the loop retries. Its first answer must be the latest value, never an older one. */
    private static void expectRetriesToGet(StockService service, String want, String cure) throws Exception {
        var cured = CompletableFuture.runAsync(
                () -> ksim(cure), CompletableFuture.delayedExecutor(300, TimeUnit.MILLISECONDS));
        String got = service.level("tea", PATIENCE);
        cured.join();
        expect(want.equals(got), "the level is " + want + ", not " + got);
        await(service::isReady, "a service that answers is ready");
    }

    private static void expect(boolean holds, String claim) {
        if (!holds) {
            throw new AssertionError("expected that " + claim);
        }
    }

    private static void await(Callable<Boolean> holds, String claim) throws Exception {
        for (Instant deadline = Instant.now().plus(PATIENCE); !holds.call(); Thread.sleep(10)) {
            expect(Instant.now().isBefore(deadline), claim);
        }
    }

    private static void expectThrow(Class<? extends Exception> kind, Callable<String> query) throws Exception {
        try {
            expect(false, "the query throws, but it gave " + query.call());
        } catch (Exception thrown) {
            if (!kind.isInstance(thrown)) {
                throw thrown;
            }
        }
    }

    /** Runs steps on the cluster, and throws if one fails. */
    private static void ksim(String... steps) {
        try {
            var call = (HttpURLConnection) URI.create(System.getenv("KSIM_CONTROL") + "/steps").toURL().openConnection();
            call.setDoOutput(true);
            call.getOutputStream().write(String.join("\n", steps).getBytes(StandardCharsets.UTF_8));
            if (call.getResponseCode() != HttpURLConnection.HTTP_OK) {
                throw new AssertionError(new String(call.getErrorStream().readAllBytes(), StandardCharsets.UTF_8));
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
