import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerTokenCallback;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.security.scram.ScramLoginModule;

/** The client's SASL settings. For OAUTHBEARER, an instance hands over the password as the token. */
public final class Login implements AuthenticateCallbackHandler {
    private static final long HOUR_MS = 3_600_000;

    private record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
            implements OAuthBearerToken {}

    private String token;

    static Map<String, Object> config(String mechanism, String secret, String ca) {
        Class<?> module = switch (mechanism) {
            case "PLAIN" -> PlainLoginModule.class;
            case "OAUTHBEARER" -> OAuthBearerLoginModule.class;
            default -> ScramLoginModule.class;
        };
        Map<String, Object> config = new HashMap<>(Map.of(
                "security.protocol", ca.isEmpty() ? "SASL_PLAINTEXT" : "SASL_SSL",
                "sasl.mechanism", mechanism,
                "sasl.jaas.config", "%s required username=alice password=\"%s\";".formatted(module.getName(), secret)));
        if (module == OAuthBearerLoginModule.class) {
            config.put("sasl.login.callback.handler.class", Login.class);
        }
        if (!ca.isEmpty()) {
            config.putAll(Map.of("ssl.truststore.type", "PEM", "ssl.truststore.location", ca));
        }
        return config;
    }

    @Override
    public void configure(Map<String, ?> config, String mechanism, List<AppConfigurationEntry> jaas) {
        token = (String) jaas.get(0).getOptions().get("password");
    }

    @Override
    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        for (Callback callback : callbacks) {
            if (!(callback instanceof OAuthBearerTokenCallback wanted)) {
                throw new UnsupportedCallbackException(callback);
            }
            long now = System.currentTimeMillis();
            wanted.token(new Token(token, Set.of(), now + HOUR_MS, "alice", now));
        }
    }

    @Override
    public void close() {}
}
