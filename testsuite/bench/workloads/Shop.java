import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Serves orders, and leaks: its audit trail is never trimmed. The argument: how many orders. */
public final class Shop {
    static final int CACHED_RECEIPTS = 100;
    static final List<String> AUDIT_TRAIL = new ArrayList<>();
    static final Map<String, String> RECEIPTS = new LinkedHashMap<>();
    static final Map<String, Long> SALES = new TreeMap<>();

    static Map<String, String> parse(String request) {
        Map<String, String> fields = new HashMap<>();
        for (String pair : request.split("&")) {
            int equals = pair.indexOf('=');
            fields.put(pair.substring(0, equals), pair.substring(equals + 1));
        }
        return fields;
    }

    static String receipt(Map<String, String> order) {
        StringBuilder text = new StringBuilder();
        for (Map.Entry<String, String> field : new TreeMap<>(order).entrySet()) {
            text.append(field.getKey()).append(": ").append(field.getValue()).append('\n');
        }
        return text.toString();
    }

    static void serve(String request) {
        Map<String, String> order = parse(request);
        SALES.merge(order.get("item"), Long.valueOf(order.get("count")), Long::sum);
        RECEIPTS.put(order.get("id"), receipt(order));
        if (RECEIPTS.size() > CACHED_RECEIPTS) {
            RECEIPTS.remove(RECEIPTS.keySet().iterator().next());
        }
        if (request.endsWith("=7")) {
            AUDIT_TRAIL.add(request.repeat(300)); // leak
        }
    }

    public static void main(String[] arguments) {
        int count = Integer.parseInt(arguments[0]);
        for (int id = 0; id < count; id++) {
            serve("id=" + id + "&item=sku" + id % 97 + "&count=" + id % 211);
        }
        System.out.println(SALES.size());
    }
}
