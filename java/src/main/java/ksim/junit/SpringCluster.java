package ksim.junit;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.springframework.beans.factory.support.DefaultSingletonBeanRegistry;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.test.context.junit.jupiter.SpringExtension;

/** Serves {@link EmbeddedKsim} under Spring, which finds it in spring.factories. No other class names Spring's. */
final class SpringCluster implements ContextCustomizerFactory {
  private static final String BEAN = "embeddedKsim";

  /** A setting for one kind of client outranks the common one, and would lead the test to a real cluster. */
  private static final List<String> PREFIXES =
      List.of("spring.kafka", "spring.kafka.consumer", "spring.kafka.producer", "spring.kafka.streams");

  static Ksim of(ExtensionContext context) {
    return SpringExtension.getApplicationContext(context).getBean(BEAN, Ksim.class);
  }

  /** JUnit refuses a parameter that two extensions offer to resolve. */
  static boolean autowires(ParameterContext parameter, ExtensionContext context) {
    return new SpringExtension().supportsParameter(parameter, context);
  }

  @Override
  public ContextCustomizer createContextCustomizer(Class<?> testClass, List<ContextConfigurationAttributes> unused) {
    EmbeddedKsim options = TestContextAnnotationUtils.findMergedAnnotation(testClass, EmbeddedKsim.class);
    return options == null ? null : new Starter(options);
  }

  /** It is part of the key in Spring's cache of contexts, so classes with equal annotations share a cluster. */
  private record Starter(EmbeddedKsim options) implements ContextCustomizer {
    @Override
    public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration unused) {
      Ksim cluster;
      if (context.getParent() != null && context.getParent().containsBean(BEAN)) {
        cluster = context.getParent().getBean(BEAN, Ksim.class);
      } else {
        var beans = (DefaultSingletonBeanRegistry) context.getBeanFactory();
        cluster = Ksim.builder().like(options).start();
        beans.registerSingleton(BEAN, cluster);
        beans.registerDisposableBean(BEAN, cluster::close); // the first to be registered is the last to be closed
      }
      context.getEnvironment().getPropertySources().addFirst(new MapPropertySource(BEAN, properties(cluster)));
    }
  }

  private static Map<String, Object> properties(Ksim cluster) {
    Map<String, Object> properties = new HashMap<>();
    properties.put("spring.embedded.kafka.brokers", cluster.getBootstrapServers()); // as @EmbeddedKafka names it
    for (String prefix : PREFIXES) {
      properties.put(prefix + ".bootstrap-servers", cluster.getBootstrapServers());
      if (cluster.hasRegistry()) {
        properties.put(prefix + ".properties.schema.registry.url", cluster.getSchemaRegistryUrl());
      }
    }
    return properties;
  }
}
