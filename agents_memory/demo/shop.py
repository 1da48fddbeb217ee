"""An outdoor shop's support assistant."""

from agents_memory.demo.script import (
    Remember,
    ScriptedConversation,
    Tool,
    agent,
    person,
)

INTEGRATION = "demo-shop"
SYSTEM_PROMPT = "You work for an outdoor shop. Be brief, and answer in the customer's language."

CONVERSATIONS = [
    ScriptedConversation(
        "customer-support", "chat-20931", "mei@example.com", "Refund for order 1182", 1,
        speaker="Mei",
        steps=[
            person("The boots from order 1182 leak at the left heel. I'd like my money back."),
            Tool("get_order", {"order": 1182}, {"item": "Ridge GTX boots, size 38", "paid": "£149.00"}),
            agent("I'm sorry about that. They are under warranty, so I can refund the **£149.00**. Shall I send a return label?"),
            person("Yes please. I've moved, by the way: I live in Leeds now."),
            Tool("create_return", {"order": 1182}, {"label": "RT-77410"}),
            agent("Label RT-77410 is on its way by e-mail."),
            person("How long does the refund take once you have them?"),
        ],
    ),
    ScriptedConversation(
        "customer-support", "chat-18007", "mei@example.com", "Delivery to Bristol", 24 * 64,
        speaker="Mei",
        memory=None,
        steps=[
            person("I live in Bristol. Can you deliver on a Saturday?"),
            agent("Yes, for £3.50, if you order by noon on Friday."),
            person("Perfect, thank you!"),
        ],
    ),
    ScriptedConversation(
        "customer-support", "chat-20877", "lucia@example.com", "Cambio de talla", 9,
        speaker="Lucía",
        steps=[
            person("Hola, la chaqueta del pedido 1204 me queda pequeña. ¿Puedo cambiarla por una talla M?",
                   Remember("talla", "Lucía usa la talla M de chaqueta.", "una talla M")),
            Tool("check_stock", {"item": "Chaqueta Cumbre", "size": "M"}, {"in_stock": 4}),
            agent("Claro. Quedan cuatro en talla M. El cambio es gratuito y llegaría a Málaga el jueves."),
            person("Muchas gracias, hasta luego."),
        ],
    ),
    ScriptedConversation(
        "customer-support", "chat-20790", "wang.fang@example.com", "帐篷的配送时间", 30,
        speaker="王芳",
        steps=[
            person("你好，我上周订的帐篷还没有到，订单号是1175。"),
            Tool("track_parcel", {"order": 1175}, {"status": "customs", "eta_days": 3}),
            agent("您的包裹正在清关，预计三天内送达。需要我在派送当天提醒您吗？"),
            person("好的，请发短信给我，不要打电话。", Remember("联系方式", "王芳希望通过短信联系，不要打电话。", "请发短信给我，不要打电话")),
            agent("没问题，派送当天我会发短信通知您。"),
        ],
    ),
    ScriptedConversation(
        "customer-support", "chat-20702", "omar@example.com", "ضمان حقيبة الظهر", 55,
        speaker="عمر",
        memory=None,
        steps=[
            person("مرحبًا، انكسر سحّاب حقيبة الظهر من الطلب 1140. هل يشمله الضمان؟"),
            agent("نعم، الضمان يغطي السحّاب لمدة سنتين. سنصلحه مجانًا خلال عشرة أيام."),
            person("شكرًا جزيلًا"),
        ],
    ),
    ScriptedConversation(
        "customer-support", "chat-20655", None, None, 80,
        memory=None,
        steps=[
            person("Are you open on bank holidays?"),
            agent("The Keswick shop opens from 10:00 to 16:00. Online orders ship the next working day."),
        ],
    ),
]  # fmt: skip
