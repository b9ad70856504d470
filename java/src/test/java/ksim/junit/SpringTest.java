package ksim.junit;

import static ksim.junit.Samples.assertEnded;
import static ksim.junit.Samples.clustersOf;
import static ksim.junit.Samples.use;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.ContextHierarchy;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.junit.jupiter.SpringExtension;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;

class SpringTest {
  @Configuration(proxyBeanMethods = false)
  static class Application {
    @Value("${spring.kafka.bootstrap-servers}")
    String bootstrap;
  }

  @SpringJUnitConfig(Application.class)
  @TestPropertySource(properties = "spring.kafka.consumer.bootstrap-servers=elsewhere.invalid:9092")
  abstract static class Base {
    static Ksim shared;
    Ksim plain;
    @Autowired Environment environment;

    @RepeatedTest(2)
    void test(Ksim parameter, @Autowired Ksim autowired, @Autowired Application application) {
      assertSame(autowired, parameter);
      assertSame(autowired, plain);
      assertSame(autowired, shared);
      assertEquals(plain.getBootstrapServers(), application.bootstrap);
      assertEquals(application.bootstrap, environment.getProperty("spring.kafka.consumer.bootstrap-servers"));
      assertEquals(plain.hasRegistry() ? plain.getSchemaRegistryUrl() : null,
          environment.getProperty("spring.kafka.properties.schema.registry.url"));
      use(plain);
    }
  }

  @EmbeddedKsim(topics = "orders")
  static class First extends Base {}

  @EmbeddedKsim(topics = "orders")
  static class Second extends Base {
    @Nested
    class Inner {
      @Test
      void test(Ksim ksim) {
        use(ksim);
      }
    }
  }

  @EmbeddedKsim(topics = "orders", registry = true)
  static class Other extends Base {}

  @Test
  void classesWithEqualAnnotationsShareAContextAndItsCluster() {
    assertEquals(1, clustersOf(First.class, Second.class).size());
    assertEquals(2, clustersOf(First.class, Other.class, Second.class).size());
  }

  @EmbeddedKsim(topics = "orders", brokers = 1)
  @DirtiesContext(classMode = DirtiesContext.ClassMode.AFTER_EACH_TEST_METHOD)
  static class Dirty extends Base {}

  @Test
  void aClusterEndsWithItsContext() {
    assertEnded(2, clustersOf(Dirty.class));
  }

  /** Like a producer that flushes as it closes, it has no tie to the cluster that Spring knows of. */
  @Configuration(proxyBeanMethods = false)
  static class LateClient implements DisposableBean {
    Ksim cluster;

    @Override
    public void destroy() {
      use(cluster);
    }
  }

  @EmbeddedKsim(topics = "orders")
  @SpringJUnitConfig(LateClient.class)
  @DirtiesContext
  static class Closing {
    @Test
    void test(Ksim ksim, @Autowired LateClient client) {
      client.cluster = ksim;
    }
  }

  @Test
  void theClusterOutlastsTheOtherBeans() {
    assertEnded(1, clustersOf(Closing.class));
  }

  @EmbeddedKsim(topics = "orders")
  @ExtendWith(SpringExtension.class)
  @ContextHierarchy({@ContextConfiguration(classes = Application.class), @ContextConfiguration(classes = Child.class)})
  static class Layered {
    @Test
    void test(Ksim ksim, @Autowired Application parent) {
      assertEquals(ksim.getBootstrapServers(), parent.bootstrap);
      use(ksim);
    }
  }

  @Configuration(proxyBeanMethods = false)
  static class Child {}

  @Test
  void aHierarchyOfContextsHasOneCluster() {
    assertEquals(1, clustersOf(Layered.class).size());
  }
}
